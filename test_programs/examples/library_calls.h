// The few functions of NVIDIA's libraries that the examples call, so that those build with no header or library of
// theirs. Whoever runs one preloads the library, or its stand-in. tests/libraries holds these against the real headers.
#pragma once

#include <cstddef>

// NOLINTBEGIN(readability-identifier-naming): the libraries' names
using cublasHandle_t = void*;
using cufftHandle = int;
using curandGenerator_t = void*;
using cusolverDnHandle_t = void*;
using nvrtcProgram = void*;

enum { CUBLAS_OP_N = 0, CUBLAS_OP_T = 1, CUBLAS_SIDE_RIGHT = 1, CUBLAS_FILL_MODE_LOWER = 0, CUBLAS_DIAG_UNIT = 1 };
enum { CUFFT_C2C = 0x29, CUFFT_R2C = 0x2a, CUFFT_C2R = 0x2c };
enum { CURAND_RNG_PSEUDO_DEFAULT = 100, CURAND_RNG_QUASI_SOBOL32 = 201 };

#define cublasCreate cublasCreate_v2
#define cublasGetVersion cublasGetVersion_v2
#define cublasSgemm cublasSgemm_v2
#define cublasSgemv cublasSgemv_v2
#define cublasStrsm cublasStrsm_v2

#define LIBRARY_CALL extern "C" __attribute__((weak)) int

LIBRARY_CALL cublasCreate(cublasHandle_t* handle);
LIBRARY_CALL cublasGetVersion(cublasHandle_t handle, int* version);
LIBRARY_CALL cublasSgemm(cublasHandle_t handle, int transa, int transb, int m, int n, int k, const float* alpha,
                         const float* A, int lda, const float* B, int ldb, const float* beta, float* C, int ldc);
LIBRARY_CALL cublasSgemv(cublasHandle_t handle, int trans, int m, int n, const float* alpha, const float* A, int lda,
                         const float* x, int incx, const float* beta, float* y, int incy);
LIBRARY_CALL cublasStrsm(cublasHandle_t handle, int side, int uplo, int trans, int diag, int m, int n,
                         const float* alpha, const float* A, int lda, float* B, int ldb);
LIBRARY_CALL cublasSetVector(int n, int elemSize, const void* x, int incx, void* devicePtr, int incy);
LIBRARY_CALL cufftCreate(cufftHandle* handle);
LIBRARY_CALL cufftXtMakePlanMany(cufftHandle plan, int rank, long long* n, long long* inembed, long long istride,
                                 long long idist, int inputtype, long long* onembed, long long ostride, long long odist,
                                 int outputtype, long long batch, size_t* workSize, int executiontype);
LIBRARY_CALL cufftPlan1d(cufftHandle* plan, int nx, int type, int batch);
LIBRARY_CALL cufftPlanMany(cufftHandle* plan, int rank, int* n, int* inembed, int istride, int idist, int* onembed,
                           int ostride, int odist, int type, int batch);
LIBRARY_CALL cufftExecC2C(cufftHandle plan, void* idata, void* odata, int direction);
LIBRARY_CALL cufftExecC2R(cufftHandle plan, void* idata, float* odata);
LIBRARY_CALL cufftDestroy(cufftHandle plan);
LIBRARY_CALL curandCreateGeneratorHost(curandGenerator_t* generator, int rng_type);
LIBRARY_CALL curandSetPseudoRandomGeneratorSeed(curandGenerator_t generator, unsigned long long seed);
LIBRARY_CALL curandSetQuasiRandomGeneratorDimensions(curandGenerator_t generator, unsigned num_dimensions);
LIBRARY_CALL curandGenerateNormal(curandGenerator_t generator, float* outputPtr, size_t n, float mean, float stddev);
LIBRARY_CALL cusolverDnCreate(cusolverDnHandle_t* handle);
LIBRARY_CALL cusolverDnSgetrs(cusolverDnHandle_t handle, int trans, int n, int nrhs, const float* A, int lda,
                              const int* devIpiv, float* B, int ldb, int* devInfo);
LIBRARY_CALL cusolverDnXpotrs(cusolverDnHandle_t handle, void* params, int uplo, long n, long nrhs, int dataTypeA,
                              const void* A, long lda, int dataTypeB, void* B, long ldb, int* info);
LIBRARY_CALL nvrtcCreateProgram(nvrtcProgram* prog, const char* src, const char* name, int numHeaders,
                                const char* const* headers, const char* const* includeNames);
LIBRARY_CALL nvrtcCompileProgram(nvrtcProgram prog, int numOptions, const char* const* options);
// NOLINTEND(readability-identifier-naming)
