"""NVIDIA's own libraries, as far as they go with no GPU."""

import json
import random
import re
import sys

import pytest
from recording.checking import rule_of
from support.driver import real_driver_folder, reported
from support.programs import toolkit
from support.running import HAS_GPU, run, traced
from tables import Tables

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


# cuBLAS checks a call's arguments before it needs more of its handle than that it is not zeros. Past that it crashes
# or hangs.
EACH_IN_A_CHILD = """
import ctypes, json, os, signal, sys
blas, memory = ctypes.CDLL(sys.argv[1]), lambda: ctypes.create_string_buffer(b"\\1" * 65536)
for index, (name, arguments) in enumerate(json.load(sys.stdin)):
    if child := os.fork():
        if os.waitstatus_to_exitcode(os.wait()[1]) == 7:
            print("refused", index, child, flush=True)
    else:
        signal.setitimer(signal.ITIMER_REAL, float(sys.argv[2]))
        os._exit(getattr(blas, name)(*[memory() if each is None else ctypes.c_long(each) for each in arguments]))
"""
SIZES = {"m": 5, "n": 7, "k": 3, "lda": 9, "ldb": 9, "ldc": 9, "incx": 1, "incy": 1, "batchCount": 2, "batchSize": 2}
SIZES |= {"rows": 5, "cols": 7}
OTHERS = {"computeType": 68, "elemSize": 4}


def changed_calls():
    """Valid calls of each function of cuBLAS that has rules, with one argument changed to a value at a boundary."""
    for row in Tables().library_functions:
        if "Multiply" not in row.operations or not row.name.startswith("cublas"):
            continue
        valid = {
            name: None if kind in ("pointer", "handle") else (SIZES | OTHERS).get(name, 0)
            for name, _, kind in row.parameters
        }
        choices = [name for name, _, kind in row.parameters if kind.startswith("cublas")]
        if row.name.startswith("cublasC"):
            valid |= {name: 4 for name in valid if name.endswith("type")}  # CUDA_C_32F
        for chosen in (0, 1):
            # herk takes CUBLAS_OP_C in place of CUBLAS_OP_T.
            usual = valid | dict.fromkeys(choices, chosen)
            if "her" in row.name and "trans" in usual:
                usual["trans"] *= 2
            for name in [*choices, *sorted(valid.keys() & SIZES.keys())]:
                for value in (
                    (0, 2, 4, 6) if name.startswith("ld") else (-1, 0, ord("T")) if name in choices else (-1, 0)
                ):
                    yield row.symbols[0], name, list((usual | {name: value}).values())


def test_each_argument_that_cublas_refuses_is_the_one_that_is_named():
    def refused(runner, calls, seconds):
        command = [sys.executable, "-c", EACH_IN_A_CHILD, toolkit("libraries") / "lib64/libcublas.so.13", seconds]
        result = runner(*command, stdin=json.dumps([(symbol, arguments) for symbol, _, arguments in calls]))
        found = re.findall(r"refused (\d+) (\d+)", result.stdout)
        return result, {int(child): calls[int(index)] for index, child in found}

    calls = list(refused(run, random.Random(1).sample(list(changed_calls()), 400), 0.05)[1].values())
    result, by_child = refused(traced, calls, 20)
    causes = {
        report["process"]["pid"]: report["failures"][0]["causes"] for report in result.reports if report["failures"]
    }
    named = {child: causes[child][0]["summary"].split()[0] if causes[child] else None for child in by_child}
    assert len(by_child) == len(calls) > 100
    assert [(call, named[child]) for child, call in by_child.items() if named[child] != call[1]] == []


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
