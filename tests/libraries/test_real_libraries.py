"""NVIDIA's own libraries, as far as they go with no GPU."""

import sys

import pytest
from recording.checking import rule_of
from support.driver import real_driver_folder, reported
from support.programs import toolkit
from support.running import HAS_GPU, run, traced

pytestmark = [pytest.mark.thorough, pytest.mark.skipif(HAS_GPU, reason="the libraries would start here")]

FIRST_CALLS = {
    "libcublas.so.13": "cublasCreate_v2(result)",
    "libcublasLt.so.13": "cublasLtCreate(result)",
    "libcufft.so.12": "cufftPlan1d(result, 256, 0x29, 1)",
    "libcurand.so.10": "curandCreateGenerator(result, 100)",
    "libcusparse.so.12": "cusparseCreate(result)",
    "libcusolver.so.12": "cusolverDnCreate(result)",
    "libcudnn.so.9": "cudnnCreate(result)",
    "libnccl.so.2": "ncclCommInitAll(result, 1, None)",
}


def python_calling(library, call):
    script = f"import ctypes\nresult = ctypes.byref(ctypes.c_void_p())\nprint(ctypes.CDLL('{library}').{call})\nexit(1)"
    return [sys.executable, "-c", script]


@pytest.mark.parametrize(("driver", "rule"), [(False, "library.no-driver"), (True, "environment.no-device")])
@pytest.mark.parametrize("library", FIRST_CALLS)
def test_a_library_that_cannot_start_gets_the_machines_cause(library, driver, rule, tmp_path):
    search_path = ":".join(map(str, [toolkit("libraries") / "lib64", *[real_driver_folder()] * driver]))
    command = python_calling(library, FIRST_CALLS[library])
    result = reported(tmp_path, "--", *command, LD_LIBRARY_PATH=search_path)
    (failure,) = result.failures
    assert result.stdout == run(*command, LD_LIBRARY_PATH=search_path).stdout
    assert (rule_of(failure), failure["error"]["code"]) == (rule, int(result.stdout.split()[-1]))
    assert (failure["python_stack"][0]["line"], result.report["gaps"], result.report["notes"]) == (3, [], [])


def test_a_plan_that_never_was_is_not_laid_on_the_driver(tmp_path):
    command = python_calling(toolkit("libraries") / "lib64/libcufft.so.12", "cufftDestroy(77)")
    (failure,) = reported(tmp_path, "--", *command).failures
    assert (failure["error"]["name"], rule_of(failure)) == ("CUFFT_INVALID_PLAN", "library.no-handle")


EACH_OF_CURAND = """
import ctypes, os, sys
rand, out, size = ctypes.CDLL(sys.argv[1]), ctypes.create_string_buffer(4096), ctypes.c_size_t
calls = [("SetPseudoRandomGeneratorSeed", size(1)), ("SetGeneratorOffset", size(5))]
calls += [("SetQuasiRandomGeneratorDimensions", count) for count in (0, 20000, 20001)]
calls += [(f"Generate{kind}", out, size(count)) for kind in ("", "LongLong", "Uniform") for count in (7, 12)]
calls += [("GenerateNormal", out, size(count), ctypes.c_float(0), ctypes.c_float(1)) for count in (9, 10)]
for kind in (101, 141, 161, 201, 204):
    for name, *arguments in calls:
        if os.fork():
            os.wait()
            continue
        generator = ctypes.c_void_p()
        rand.curandCreateGeneratorHost(ctypes.byref(generator), kind)
        if kind > 200:
            rand.curandSetQuasiRandomGeneratorDimensions(generator, 3)
        status = getattr(rand, "curand" + name)(generator, *arguments)
        print(status, flush=True)
        os._exit(status)
"""


def test_each_call_that_curand_refuses_has_its_rule():
    result = traced(sys.executable, "-c", EACH_OF_CURAND, toolkit("libraries") / "lib64/libcurand.so.10")
    rules = {103: "rand.wrong-generator", 104: "rand.bad-count", 105: "rand.bad-count"}
    refusals = sorted((status, rules[status]) for status in map(int, result.stdout.split()) if status)
    assert {status for status, _ in refusals} == rules.keys()
    assert sorted((failure["error"]["code"], rule_of(failure)) for failure in result.failures) == refusals
