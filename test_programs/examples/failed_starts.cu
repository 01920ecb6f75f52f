// What a process can do to itself, or a neighbour to it, so that CUDA cannot start on a healthy machine.
// TOOLKITS: 13.0
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "example.h"

EXAMPLE(job_with_few_addresses, "environment.address-limit", "4.GiB ulimit.-v", "unproven") {
  const rlimit limit{rlim_t{4} << 30, RLIM_INFINITY};
  MISTAKE(setrlimit(RLIMIT_AS, &limit));  // as ulimit -v does
  void* buffer;
  OBSERVE(cudaMalloc(&buffer, 4096));
}

EXAMPLE(files_leak, "environment.file-limit", "256 ulimit.-n", "unproven") {
  const rlimit limit{256, 256};
  setrlimit(RLIMIT_NOFILE, &limit);
  for (int input = 0; input < 248; ++input) {
    const int file = open("/dev/null", O_RDONLY);
    REPAIR(close(file));
  }
  int count;
  OBSERVE(cudaGetDeviceCount(&count));
}

EXAMPLE(stub_comes_first, "environment.stub-driver", "stubs/libcuda", "unproven") {
  MISTAKE(dlopen("/usr/local/cuda/lib64/stubs/libcuda.so", RTLD_NOW));
  int count;
  OBSERVE(cudaGetDeviceCount(&count));
}

// It holds all but that much until this process ends.
void start_neighbour_leaving(size_t bytes) {
  int ready[2], done[2];
  char byte = 0;
  if (pipe(ready) != 0 || pipe(done) != 0) std::exit(2);
  if (fork() == 0) {
    close(done[1]);
    size_t available = 0, total = 0;
    SETUP(cudaMemGetInfo(&available, &total));
    device_buffer(available - bytes);
    std::exit(write(ready[1], &byte, 1) == 1 && read(done[0], &byte, 1) == 0 ? 0 : 2);
  }
  close(ready[1]);
  if (read(ready[0], &byte, 1) != 1) std::exit(2);
}

EXAMPLE(neighbour_fills_the_gpu, "environment.gpu-full", "process.\\d+ failed_starts", "alone unproven") {
  start_neighbour_leaving(EITHER(size_t{32} << 20, size_t{8} << 30));
  OBSERVE(cudaSetDevice(0));
}
