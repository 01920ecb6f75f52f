// The statuses of NVIDIA's libraries.
// TOOLKITS: 13.0
#include <string>

#include "library_calls.h"

#define NAME_OF_RESULT(status) [](int code) { return code ? std::to_string(code) : "cudaSuccess"; }(status).c_str()
#include "example.h"

namespace {

const float one = 1;

// A stand-in for cuBLAS, which lacks that function, has no GPU and reads no matrix.
float* matrix(size_t count) { return cublasGetVersion ? device_buffer<float>(count) : host_buffer<float>(count); }

cublasHandle_t new_blas() {
  cublasHandle_t handle;
  SETUP(cublasCreate(&handle));
  return handle;
}

nvrtcProgram program_of(const char* source) {
  nvrtcProgram program;
  SETUP(nvrtcCreateProgram(&program, source, "scale.cu", 0, nullptr, nullptr));
  return program;
}

}  // namespace

EXAMPLE(driver_fails_inside, "library.failed-beneath", "cuInit CUDA_ERROR_UNKNOWN", "library=broken-driver") {
  cublasHandle_t handle;
  OBSERVE(cublasCreate(&handle));
}

EXAMPLE(no_gpu_inside, "environment.no-device", "inside.cublasCreate cuInit", "library=no-gpu") {
  cublasHandle_t handle;
  OBSERVE(cublasCreate(&handle));
}

EXAMPLE(library_without_driver, "library.no-driver", "cuBLAS libcuda\\.so\\.1", "library=no-driver") {
  cublasHandle_t handle;
  OBSERVE(cublasCreate(&handle));
}

EXAMPLE(halves_of_two_releases, "library.mixed-versions", "libcublas\\.so\\.13\\.0 libcublasLt\\.so\\.13\\.1",
        "library=mixed") {
  cublasHandle_t handle;
  OBSERVE(cublasCreate(&handle));
}

EXAMPLE(plan_destroyed_twice, "library.destroyed-handle", "plan cufftPlan1d once", "library=stand-in") {
  cufftHandle plan;
  SETUP(cufftPlan1d(&plan, 256, CUFFT_C2C, 1));
  MISTAKE(SETUP(cufftDestroy(plan)));
  OBSERVE(cufftDestroy(plan));
}

EXAMPLE(letter_for_an_operation, "blas.bad-dimension", "transa.is.84 letter CUBLAS_OP_T", "library=stand-in") {
  float *a = matrix(400), *b = matrix(400), *c = matrix(400);
  OBSERVE(cublasSgemm(new_blas(), EITHER('T', CUBLAS_OP_T), CUBLAS_OP_N, 20, 20, 20, &one, a, 20, b, 20, &one, c, 20));
}

EXAMPLE(row_length_for_lda, "blas.leading-dimension", "lda.is.20 300 row-major", "library=stand-in") {
  const int m = 300, n = 40, k = 20;
  float *a = matrix(m * k), *b = matrix(k * n), *c = matrix(m * n);
  OBSERVE(cublasSgemm(new_blas(), CUBLAS_OP_N, CUBLAS_OP_N, m, n, k, &one, a, EITHER(k, m), b, k, &one, c, m));
}

EXAMPLE(plan_for_no_batch, "fft.bad-plan", "batch.is.0", "library=stand-in") {
  cufftHandle plan;
  OBSERVE(cufftPlan1d(&plan, 256, CUFFT_C2C, EITHER(0, 1)));
}

EXAMPLE(odd_count_of_normals, "rand.bad-count", "1001 even 1002", "library=real") {
  curandGenerator_t generator;
  SETUP(curandCreateGeneratorHost(&generator, CURAND_RNG_PSEUDO_DEFAULT));
  OBSERVE(curandGenerateNormal(generator, host_buffer<float>(1002), EITHER(1001, 1002), 0, 1));
}

EXAMPLE(name_not_declared, "nvrtc.does-not-compile", "scale\\.cu\\(1\\) factor", "library=real") {
  const char* options[] = {"-Dfactor=2"};
  OBSERVE(nvrtcCompileProgram(program_of("__global__ void scale(int* p) { *p *= factor; }"), EITHER(0, 1), options));
}

EXAMPLE(header_not_found, "nvrtc.does-not-compile", "tile\\.h option.-I", "library=real") {
  OBSERVE(nvrtcCompileProgram(program_of(EITHER("#include \"tile.h\"", "")), 0, nullptr));
}
