"""Under --locate, a fault that the driver meets only after the wait for its kernel has succeeded."""

import json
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


@pytest.mark.parametrize(("when", "error"), [("late", "SIGABRT"), ("early", "cudaErrorIllegalAddress")])
@pytest.mark.parametrize("ending", ENDINGS)
def test_it_is_met_before_the_context_ends(ending_with, ending, when, error):
    result = ending_with(ending, FAULTS=when)
    (failure,) = result.failures
    assert (result.status, failure["error"]["name"]) == (134, error)
    assert "a wait can succeed" in explanation(failure) and "no launch" not in explanation(failure)


@pytest.mark.parametrize("ending", ["pass", "driver.cuCtxDestroy_v2(context)"])
def test_it_fails_the_run_though_the_driver_never_ends_the_process(ending_with, ending):
    result = ending_with(ending, FAULTS="undumped")
    (failure,) = result.failures
    assert (result.status, failure["error"]["name"]) == (1, "cudaErrorIllegalAddress")
    assert [note for note in result.report["notes"] if "wrote no core dump" in note]


@pytest.mark.parametrize("ending", ENDINGS[:2])
def test_a_healthy_process_is_clean_and_has_no_more_calls(ending_with, ending):
    result = ending_with(ending)
    assert (result.status, result.report["calls"]) == (0, 4)
    assert not [note for note in result.report["notes"] if "unseen" in note]


def test_a_check_that_cannot_run_is_noted(ending_with):
    assert "unseen: the GPU was too full" in " ".join(ending_with("pass", FULL="1").stderr.split())


def test_a_librarys_launch_has_its_callers_though_the_function_seems_only_to_set(ending_with, tmp_path):
    flags = ["-shared", "-fPIC", "-fpatchable-function-entry=16", "-Wl,-soname,libcudnn.so.9"]
    library = build_host("tests/locate/launching_library.cpp", *flags, name="libcudnn.so.9")
    calls = f'ctypes.CDLL("libcuda.so.1", os.RTLD_GLOBAL); dnn = ctypes.CDLL("{library}")\n'
    ending_with(calls + "dnn.cudnnScaleTensor(); dnn.cudnnSetTensor()", FAULTS="late", CUWHY_TRACE=tmp_path / "t.jsonl")
    records = map(json.loads, (tmp_path / "t.jsonl").read_text().strip().splitlines())
    origins = [record["pending"]["origin"] for record in records if record["type"] == "pending"]
    depths = {origin["api"]: len(origin["stack"]) for origin in origins}
    assert depths["cudnnSetTensor"] == depths["cudnnScaleTensor"] > 2


def test_a_damaged_heap_beneath_the_driver_is_no_kernels_fault(ending_with):
    (failure,) = ending_with("driver.cuModuleUnload(ctypes.byref(ctypes.create_string_buffer(64), 17))").failures
    assert (failure["api"], failure["crashed"]) == ("cuModuleUnload", True)


def test_a_dump_that_was_cut_short_by_the_exit_is_not_clean(ending_with):
    name = 'os.environ["CUDA_COREDUMP_FILE"].replace("%p", str(os.getpid())).replace("%h", os.uname().nodename)'
    result = ending_with(f'open({name}, "wb").write(b"\\x7fELF")')
    assert (result.status, [gap["kind"] for gap in result.report["gaps"]]) == (3, ["unreadable-dump"])
