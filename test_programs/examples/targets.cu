// Built for sm_75 machine code alone, nothing here can run on an sm_90 GPU. The repair is the build flag.
// MISTAKE_FLAGS: -gencode arch=compute_75,code=sm_75
#include "example.h"

__constant__ float gain;
__global__ void advect(float* out) {
  if (out) *out = gain;
}

EXAMPLE(target_launch, "target.no-code-for-gpu", "advect sm_75 sm_90 -gencode") {
  advect<<<1, 1>>>(nullptr);
  OBSERVE(cudaGetLastError());
}

EXAMPLE(target_symbol, "target.no-code-for-gpu", "gain sm_75 sm_90 -gencode") {
  const float one = 1;
  OBSERVE(cudaMemcpyToSymbol(gain, &one, sizeof one));
}

EXAMPLE(target_query, "target.no-code-for-gpu", "advect sm_75 sm_90 -gencode") {
  cudaFuncAttributes attributes;
  OBSERVE(cudaFuncGetAttributes(&attributes, advect));
}

#if CUDART_VERSION < 12000
texture<float2, 2> velocity;
surface<void, 2> canvas;
__global__ void sample() { surf2Dwrite(tex2D(velocity, 0, 0), canvas, 0, 0); }

EXAMPLE(target_texture, "target.no-code-for-gpu", "velocity sm_75 sm_90 -gencode") {
  cudaBindTextureToArray(velocity, array_of<float2>(512, 512));
  OBSERVE(cudaGetLastError());
}

EXAMPLE(target_surface, "target.no-code-for-gpu", "canvas sm_75 sm_90 -gencode") {
  OBSERVE(cudaBindSurfaceToArray(canvas, array_of<float2>(512, 512, cudaArraySurfaceLoadStore)));
}
#endif
