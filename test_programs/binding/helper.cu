// The other half of work.cu, under separate compilation.
__device__ int helper(int value) { return value + 1; }
