"""calls_from_python.py RUNTIME WHERE: makes one failing call through ctypes, which releases the GIL."""

import atexit
import ctypes
import functools
import sys
import threading

runtime = ctypes.CDLL(sys.argv[1])


def choose_gpu() -> None:
    runtime.cudaSetDevice(7)  # SITE: call


def through_the_library() -> None:
    threading.Thread(target=runtime.cudaSetDevice, args=(7,)).run()  # SITE: library


def descend(depth: int) -> None:
    # Through C at each level.
    functools.reduce(lambda *_: descend(depth - 1) if depth else choose_gpu(), [None, None])


def allocate(gibibytes: int) -> int:
    return int(runtime.cudaMalloc(ctypes.byref(ctypes.c_void_p()), ctypes.c_size_t(gibibytes << 30)))  # SITE: allocate


def fill_the_gpu() -> None:
    runtime.cudaMalloc(ctypes.byref(ctypes.c_void_p()), ctypes.c_size_t(3 << 30))  # SITE: weights
    while allocate(1) == 0:
        pass


class Chooser:
    def __init__(self, now: bool) -> None:
        if now:
            choose_gpu()


if sys.argv[2] == "thread":
    threading.Thread(target=choose_gpu).start()
elif sys.argv[2] == "library":
    through_the_library()
elif sys.argv[2] == "deep":
    descend(60)
elif sys.argv[2] == "constructor":
    for step in range(100):
        Chooser(step == 99)
elif sys.argv[2] == "memory":
    fill_the_gpu()
elif sys.argv[2] == "at_exit":
    atexit.register(runtime.cudaSetDevice, 7)
else:
    choose_gpu()  # SITE: top
