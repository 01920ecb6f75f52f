"""Which of a framework's failures count, on a driver that starts."""

import sys

import pytest
from recording.checking import rule_of, wording
from support.driver import reported
from support.machines import machine, working_driver
from support.programs import build_host
from support.running import cuwhy

PRELUDE = """
import ctypes, os, threading
cu, blas, place = ctypes.CDLL("libcuda.so.1"), ctypes.CDLL(os.environ["BLAS"]), ctypes.c_void_p()
ALLOC_FAILED, INVALID_VALUE, MAPPING_ERROR, EXECUTION_FAILED, NOT_SUPPORTED = 3, 7, 11, 13, 15
def start(): cu.cuInit(0), cu.cuDevicePrimaryCtxRetain(ctypes.byref(place), 0), cu.cuCtxSetCurrent(place)
def copy(): cu.cuMemcpyDtoH_v2(ctypes.byref(place), None, 0)
def launch(threads): cu.cuLaunchKernel(1, 1, 1, 1, threads, 1, 1, 0, None, None, None)
def aside(work): thread = threading.Thread(target=work); thread.start(); thread.join()
def killed(): os.kill(os.getpid(), 15)
"""


@pytest.fixture
def counted(tmp_path):
    flags = ["-shared", "-fPIC", "-Wl,-soname,libcublas.so.13"]
    variables = machine(tmp_path) | {"BLAS": build_host("tests/driver/answering_library.cpp", *flags)}
    variables["LD_LIBRARY_PATH"] = working_driver(tmp_path)

    def run(script):
        result = reported(tmp_path, "--timeout", "60", "--", sys.executable, "-c", PRELUDE + script, **variables)
        return result, [failure["api"] for failure in result.failures if not failure["suppressed"]]

    return run


@pytest.mark.parametrize(
    ("script", "failed"),
    [
        ("blas.cublasCreate_v2(ALLOC_FAILED); launch(32); copy(); exit(1)", "cublasCreate"),
        ("blas.cublasLtMatmul(NOT_SUPPORTED); copy()", "cublasLtMatmul"),
        ("launch(1024); copy(); blas.cublasSaxpy_v2(0)", "cuLaunchKernel"),
        ("aside(lambda: blas.cublasSaxpy_v2(EXECUTION_FAILED)); blas.cublasSaxpy_v2(0)", "cublasSaxpy"),
        ("blas.cublasSaxpy_v2(EXECUTION_FAILED); killed()", "cublasSaxpy"),
        ("blas.cublasLtMatmulAlgoGetHeuristic(NOT_SUPPORTED); exit(1)", "cublasLtMatmulAlgoGetHeuristic"),
        ("blas.cublasLtMatmulAlgoGetHeuristic(NOT_SUPPORTED); blas.cublasLtMatmul(0); exit(1)", None),
        ("aside(lambda: blas.cublasLtMatmulAlgoGetHeuristic(NOT_SUPPORTED)); launch(32); exit(1)", None),
        ("blas.cublasLtMatmul(NOT_SUPPORTED); blas.cublasSaxpy_v2(0); exit(1)", None),
        ("blas.cublasLtMatmul(NOT_SUPPORTED); blas.cublasLtMatmulDescDestroy(0); exit(1)", "cublasLtMatmul"),
        ("blas.cublasSetMathMode(EXECUTION_FAILED); blas.cublasSaxpy_v2(0)", None),
        ("launch(1024); launch(512)", None),
        ("launch(1024); launch(512); killed()", None),
    ],
)
def test_a_failure_counts_unless_the_program_went_on_from_it(counted, script, failed):
    assert counted(f"start(); {script}")[1] == [failed] * bool(failed)


def test_a_helper_that_only_starts_the_driver_may_be_killed(counted):
    script = "if not os.fork(): cu.cuInit(0); killed()\nos.wait(); start()"
    assert counted(script)[0].report["verdict"] == "clean"


def test_a_forked_child_may_release_what_its_parent_made(counted):
    script = "start()\nif not os.fork(): cu.cuDevicePrimaryCtxRelease_v2(0); os._exit(1)\nos.wait()"
    assert counted(script)[0].report["verdict"] == "clean"


def test_the_compilers_log_is_fetched_with_no_lock_held(counted):
    script = "start(); exit(cu.cuModuleLoadDataEx(ctypes.byref(place), b'.version 8.0 .target sm_80', 0, None, None))"
    (failure,) = counted(script)[0].failures
    assert "line 4; error : Unknown symbol 'total'" in " ".join(failure["causes"][0]["summary"].split())


@pytest.mark.parametrize(("size", "cause"), [(64, "cuMemcpyDtoH"), (1 << 50, "cuMemAlloc")])
def test_a_bad_copy_inside_a_library_is_the_cause_only_if_nothing_failed_before(counted, size, cause):
    work = f"cu.cuMemAlloc_v2(ctypes.byref(place), ctypes.c_size_t({size})), cu.cuMemcpyDtoH_v2(None, place, 8)"
    script = f"start(); exit(blas.cublasSscal_v2(EXECUTION_FAILED, ctypes.CFUNCTYPE(None)(lambda: ({work}))))"
    (failure,) = counted(script)[0].failures
    assert f"inside cublasSscal, {cause} failed" in wording(failure["causes"][0])


def transfer(count, status, work):
    return f"exit(blas.cublasSetVector({count}, 4, ctypes.CFUNCTYPE(None)(lambda: {work}), 1, {status}, 1))"


def test_a_kernels_fault_inside_is_the_cause_also_of_a_status_that_blames_the_arguments(counted):
    fault = "start(); os.putenv('STAND_IN_CONTEXT', '700'); "
    script = fault + transfer(8, "INVALID_VALUE", "cu.cuDevicePrimaryCtxRetain(ctypes.byref(place), 0)")
    (failure,) = counted(script)[0].failures
    assert rule_of(failure).startswith("fault.") and "CUDA_ERROR_ILLEGAL_ADDRESS" in wording(failure["causes"][0])


@pytest.mark.parametrize(("count", "first_word"), [(-1, "n"), (8, "dstHost")])
def test_a_wrong_argument_comes_before_the_copy_that_it_spoils(counted, count, first_word):
    script = "start(); " + transfer(count, "MAPPING_ERROR", "cu.cuMemcpyDtoH_v2(None, place, 8)")
    (failure,) = counted(script)[0].failures
    assert failure["causes"][0]["summary"].split()[0] == first_word
    assert "inside cublasSetVector, cuMemcpyDtoH failed" in wording(failure["causes"][-1])


def test_a_crash_on_a_null_handle_is_laid_on_the_handle(counted, tmp_path):
    script = "start(); blas.cublasSgemv_v2(None, 0, 4, 4, None, None, 2, None, 1, None, None, 1)"
    (failure,) = counted(script)[0].failures
    assert [cause["rule"] for cause in failure["causes"]] == ["library.no-handle", "blas.leading-dimension"]
    (line,) = cuwhy("trace", "--failures", tmp_path / "trace.jsonl").stdout.splitlines()
    assert "cublasSgemv(" in line and ") crashed with SIGSEGV" in line
