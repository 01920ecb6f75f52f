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

EXAMPLE(handle_never_created, "library.no-handle", "null cublasCreate", "library=stand-in") {
  float *a = matrix(400), *b = matrix(400), *c = matrix(400);
  const cublasHandle_t handle = EITHER(nullptr, new_blas());
  OBSERVE(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 20, 20, 20, &one, a, 20, b, 20, &one, c, 20));
}

EXAMPLE(plan_never_made, "library.no-handle", "plan.is.77 cufftPlan1d", "library=stand-in") {
  cufftHandle plan = 77;
  REPAIR(SETUP(cufftPlan1d(&plan, 256, CUFFT_C2C, 1)));
  OBSERVE(cufftDestroy(plan));
}

EXAMPLE(triangle_on_the_right, "blas.leading-dimension", "lda.is.18 75 CUBLAS_SIDE_RIGHT", "library=stand-in") {
  const int m = 18, n = 75, lda = EITHER(m, n);
  float *a = matrix(n * n), *b = matrix(m * n);
  OBSERVE(cublasStrsm(new_blas(), CUBLAS_SIDE_RIGHT, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, CUBLAS_DIAG_UNIT, m, n, &one,
                      a, lda, b, m));
}

EXAMPLE(doubles_into_floats, "copy.exceeds-allocation", "inside.cublasSetVector 5600 2800", "library=gpu") {
  float* floats = device_buffer<float>(700);
  OBSERVE(cublasSetVector(700, EITHER(sizeof(double), sizeof(float)), host_buffer<double>(700), 1, floats, 1));
}

EXAMPLE(forward_plan_for_the_way_back, "fft.wrong-direction", "CUFFT_R2C CUFFT_C2R", "library=stand-in") {
  cufftHandle plan;
  SETUP(cufftPlan1d(&plan, 256, EITHER(CUFFT_R2C, CUFFT_C2R), 1));
  OBSERVE(cufftExecC2R(plan, matrix(512), matrix(512)));
}

EXAMPLE(count_that_splits_a_point, "rand.bad-count", "1000 7.dimensions 1001", "library=real") {
  curandGenerator_t generator;
  SETUP(curandCreateGeneratorHost(&generator, CURAND_RNG_QUASI_SOBOL32));
  SETUP(curandSetQuasiRandomGeneratorDimensions(generator, 7));
  OBSERVE(curandGenerateNormal(generator, host_buffer<float>(1001), EITHER(1000, 1001), 0, 1));
}

EXAMPLE(seed_for_a_sequence, "rand.wrong-generator", "SOBOL32 no.seed", "library=real") {
  curandGenerator_t generator;
  SETUP(curandCreateGeneratorHost(&generator, EITHER(CURAND_RNG_QUASI_SOBOL32, CURAND_RNG_PSEUDO_DEFAULT)));
  OBSERVE(curandSetPseudoRandomGeneratorSeed(generator, 1234));
}

EXAMPLE(header_of_the_host, "nvrtc.does-not-compile", "stdio\\.h printf", "library=real") {
  OBSERVE(nvrtcCompileProgram(program_of(EITHER("#include <stdio.h>", "")), 0, nullptr));
}

EXAMPLE(direction_of_zero, "fft.wrong-direction", "direction.is.0 CUFFT_FORWARD", "library=gpu") {
  cufftHandle plan;
  SETUP(cufftPlan1d(&plan, 256, CUFFT_C2C, 1));
  OBSERVE(cufftExecC2C(plan, matrix(512), matrix(512), EITHER(0, -1)));
}

EXAMPLE(stride_of_zero, "fft.bad-plan", "istride.is.0", "library=gpu") {
  cufftHandle plan;
  int size = 16;
  OBSERVE(cufftPlanMany(&plan, 1, &size, &size, EITHER(0, 1), size, &size, 1, size, CUFFT_C2C, 2));
}

EXAMPLE(row_major_right_sides, "blas.leading-dimension", "ldb.is.3 cuSOLVER 40 row-major", "library=gpu") {
  const int n = 40, right_sides = 3;
  cusolverDnHandle_t handle;
  SETUP(cusolverDnCreate(&handle));
  OBSERVE(cusolverDnSgetrs(handle, CUBLAS_OP_N, n, right_sides, matrix(n * n), n, nullptr, matrix(n * right_sides),
                           EITHER(right_sides, n), device_buffer<int>(1)));
}

EXAMPLE(negative_count_of_elements, "blas.bad-dimension", "n.is.-700", "library=gpu") {
  OBSERVE(cublasSetVector(EITHER(-700, 700), sizeof(float), host_buffer<float>(700), 1, matrix(700), 1));
}

EXAMPLE(empty_batch_of_a_wide_plan, "fft.bad-plan", "batch.is.0", "library=gpu") {
  const int complex_floats = 4;  // CUDA_C_32F
  cufftHandle plan;
  long long size = 16;
  size_t bytes;
  SETUP(cufftCreate(&plan));
  OBSERVE(cufftXtMakePlanMany(plan, 1, &size, nullptr, 1, size, complex_floats, nullptr, 1, size, complex_floats,
                              EITHER(0, 2), &bytes, complex_floats));
}

EXAMPLE(order_past_an_int, "blas.leading-dimension", "lda.is.40 4294967336", "library=gpu") {
  const int floats = 0;  // CUDA_R_32F
  const long n = EITHER((1L << 32) + 40, 40);
  cusolverDnHandle_t handle;
  SETUP(cusolverDnCreate(&handle));
  OBSERVE(cusolverDnXpotrs(handle, nullptr, CUBLAS_FILL_MODE_LOWER, n, 1, floats, matrix(1600), 40, floats, matrix(40),
                           n, device_buffer<int>(1)));
}
