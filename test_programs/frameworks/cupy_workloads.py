"""cupy_workloads.py NAME: a piece of work in CuPy, which prints a result that is the same on every run."""

import sys

import cupy

runtime = cupy.cuda.runtime


def arrays() -> None:
    values = cupy.arange(1 << 16, dtype=cupy.float64).reshape(256, 256)
    with cupy.cuda.Stream():
        print(float((values @ values).sum()), float(cupy.sort(-values.ravel())[0]))
        print(f"{float(abs(cupy.fft.fft2(values)).max()):.0f}", f"{float(cupy.linalg.inv(cupy.eye(8) * 2).sum()):.2f}")


def own_kernel_in_graph() -> None:
    add_one = cupy.RawKernel('extern "C" __global__ void add_one(int* values) { ++values[threadIdx.x]; }', "add_one")
    values = cupy.zeros(32, dtype=cupy.int32)
    add_one((1,), (32,), (values,))
    runtime.deviceSynchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        add_one((1,), (32,), (values,))
        stream.end_capture().launch()
        print(int(values.sum()))


def pool_retry() -> None:
    """The first block stays in the pool, which has to give it back before the second fits."""
    free = runtime.memGetInfo()[0]
    for share in (0.6, 0.7):
        cupy.empty(int(free * share), dtype=cupy.uint8)
    print("both fitted")


def bad_copy() -> None:
    try:
        runtime.memcpy(runtime.malloc(1000), runtime.malloc(4000), 4000, runtime.memcpyDeviceToDevice)
    except runtime.CUDARuntimeError as error:
        print(error)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
