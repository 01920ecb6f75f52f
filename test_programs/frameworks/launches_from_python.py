"""launches_from_python.py PTX WAITER: launches `fill` from three lines, with the list of its arguments on the heap."""

import ctypes
import sys
from pathlib import Path

driver = ctypes.CDLL("libcuda.so.1")
context, module, fill, memory = (ctypes.c_void_p() for _ in range(4))
driver.cuInit(0)
driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
driver.cuCtxSetCurrent(context)
driver.cuModuleLoadData(ctypes.byref(module), Path(sys.argv[1]).read_bytes())
driver.cuModuleGetFunction(ctypes.byref(fill), module, b"_Z4fillPfl")
driver.cuMemAlloc_v2(ctypes.byref(memory), 256)


def launch(out: ctypes.c_void_p) -> None:
    shift = ctypes.c_long(0)
    arguments = (ctypes.c_void_p * 2)(ctypes.addressof(out), ctypes.addressof(shift))
    driver.cuLaunchKernel(fill, 1, 1, 1, 64, 1, 1, 0, None, arguments, None)


launch(memory)
launch(ctypes.c_void_p())  # null
launch(memory)
ctypes.CDLL(sys.argv[2])["__wrap_cudaDeviceSynchronize"]()
