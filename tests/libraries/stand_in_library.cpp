// cuBLAS and cuFFT as far as their arguments, for a machine with no GPU. The checks are those of the manuals.
// It is cuFFT with -DFFT, and with -DBROKEN no handle can be made.
#include <algorithm>
#include <map>

#include "../../test_programs/examples/library_calls.h"

namespace {

constexpr int kNotInitialized = 1;
constexpr int kInvalidValue = 7;
constexpr int kInvalidPlan = 1;
constexpr int kInvalidFftValue = 4;
constexpr int kInternalError = 5;
constexpr int kInvalidSize = 8;

std::map<int, int> plans;  // their types
int plans_made = 0;

bool is_operation(int operation) { return operation >= 0 && operation <= 3; }

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the libraries' names
#ifndef FFT
int cublasCreate(cublasHandle_t* handle) {
  *handle = &plans;
#ifdef BROKEN
  return kNotInitialized;
#else
  return 0;
#endif
}

int cublasSgemm(cublasHandle_t handle, int transa, int transb, int m, int n, int k, const float*, const float*, int lda,
                const float*, int ldb, const float*, float*, int ldc) {
  if (!handle) return kNotInitialized;
  const bool valid = is_operation(transa) && is_operation(transb) && std::min({m, n, k}) >= 0 &&
                     lda >= std::max(1, transa ? k : m) && ldb >= std::max(1, transb ? n : k) && ldc >= std::max(1, m);
  return valid ? 0 : kInvalidValue;
}

int cublasSgemv(cublasHandle_t, int trans, int m, int n, const float*, const float*, int lda, const float*, int incx,
                const float*, float*, int incy) {
  return is_operation(trans) && std::min(m, n) >= 0 && lda >= std::max(1, m) && incx && incy ? 0 : kInvalidValue;
}

int cublasStrsm(cublasHandle_t, int side, int, int, int, int m, int n, const float*, const float*, int lda, float*,
                int ldb) {
  return lda >= (side == CUBLAS_SIDE_RIGHT ? n : m) && ldb >= m ? 0 : kInvalidValue;
}
#else
int cufftPlan1d(cufftHandle* plan, int nx, int type, int batch) {
  if (nx < 1 || batch < 1) return kInvalidSize;
  plans[*plan = ++plans_made] = type;
  return 0;
}

// As the cuFFT of CUDA 13.0 answers on a GPU.
extern "C" int cufftPlan3d(cufftHandle* plan, int nx, int, int nz, int type) {
  return type == CUFFT_R2C && nz < 1 ? kInternalError : cufftPlan1d(plan, nx, type, 1);
}

int cufftExecC2R(cufftHandle plan, void*, float*) { return plans.at(plan) == CUFFT_R2C ? kInvalidFftValue : 0; }

int cufftDestroy(cufftHandle plan) { return plans.erase(plan) ? 0 : kInvalidPlan; }
#endif
// NOLINTEND(readability-identifier-naming)
