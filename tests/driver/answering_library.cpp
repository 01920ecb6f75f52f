// A cuBLAS whose functions give their first argument as their status.
// NOLINTBEGIN(readability-identifier-naming): the library's names
extern "C" {
int cublasCreate_v2(long status) { return static_cast<int>(status); }
int cublasLtMatmul(int status) { return status; }
int cublasLtMatmulAlgoGetHeuristic(int status) { return status; }
int cublasLtMatmulDescDestroy(int status) { return status; }
int cublasSetMathMode(int status) { return status; }
int cublasSaxpy_v2(int status) { return status; }

// It first does the work that it is given.
int cublasSscal_v2(int status, void (*work)()) {
  work();
  return status;
}

// The same for a function whose arguments are recorded.
int cublasSetVector(int, int, void (*work)(), int, long status) {
  return cublasSscal_v2(static_cast<int>(status), work);
}

int cublasSgemv_v2(const int* handle) { return *handle; }
}
// NOLINTEND(readability-identifier-naming)
