// A cuDNN whose functions each launch a kernel, whatever their names suggest.
// NOLINTBEGIN(readability-identifier-naming): NVIDIA's names
extern "C" {
int cuLaunchKernel(long kernel, int, int, int, int, int, int, int shared, void* stream, void* arguments, void* extra);

int cudnnScaleTensor() { return cuLaunchKernel(64, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr); }
int cudnnSetTensor() { return cuLaunchKernel(64, 2, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr); }
}
// NOLINTEND(readability-identifier-naming)
