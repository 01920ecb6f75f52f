"""Under --locate, a fault that the driver meets only after the wait for its kernel has succeeded."""

import sys

import pytest
from support.programs import build_host
from support.staged_faults import dumping_driver, explanation, run_located

PROGRAM = """
import ctypes, os
driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
driver.cuInit(0)
driver.cuCtxCreate_v2(ctypes.byref(context), 0, 0)
driver.cuLaunchKernel(ctypes.c_void_p(64), 1, 1, 1, 1, 1, 1, 0, None, None, None)
driver.cuCtxSynchronize()
"""
ENDINGS = ["pass", "os._exit(0)", "driver.cuCtxDestroy_v2(context); os.kill(os.getpid(), 9)"]


@pytest.fixture
def ending_with(tmp_path):
    flags = ["-shared", "-fPIC", "-fpatchable-function-entry=16", "-Wl,-soname,libcuda.so.1"]
    driver = build_host("tests/locate/late_driver.cpp", *flags, dumping_driver(), name="libcuda.so.1")
    variables = {"LD_LIBRARY_PATH": f"{driver.parent}:{dumping_driver().parent}"}
    return lambda end, **more: run_located(tmp_path, ["--", sys.executable, "-c", PROGRAM + end], **variables, **more)


@pytest.mark.parametrize("when", ["late", "early"])
@pytest.mark.parametrize("ending", ENDINGS)
def test_it_is_met_before_the_context_ends(ending_with, ending, when):
    result = ending_with(ending, FAULTS=when)
    (failure,) = result.failures
    assert (result.status, failure["error"]["name"]) == (134, "SIGABRT")
    assert "a wait can succeed" in explanation(failure) and "no launch" not in explanation(failure)


@pytest.mark.parametrize("ending", ENDINGS[:2])
def test_a_healthy_process_is_clean_and_has_no_more_calls(ending_with, ending):
    result = ending_with(ending)
    assert (result.status, result.report["calls"]) == (0, 4)


def test_a_damaged_heap_beneath_the_driver_is_no_kernels_fault(ending_with):
    (failure,) = ending_with("driver.cuModuleUnload(ctypes.byref(ctypes.create_string_buffer(64), 17))").failures
    assert (failure["api"], failure["crashed"]) == ("cuModuleUnload", True)


def test_a_dump_that_was_cut_short_by_the_exit_is_not_clean(ending_with):
    name = 'os.environ["CUDA_COREDUMP_FILE"].replace("%p", str(os.getpid())).replace("%h", os.uname().nodename)'
    result = ending_with(f'open({name}, "wb").write(b"\\x7fELF")')
    assert (result.status, [gap["kind"] for gap in result.report["gaps"]]) == (3, ["unreadable-dump"])
