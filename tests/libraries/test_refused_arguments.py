"""A library's valid call, with one argument changed to a value at a boundary: if it is refused, that one is named."""

import json
import random
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.programs import toolkit
from support.running import HAS_GPU, cuwhy, run, traced
from tables import Tables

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
SIZES |= {"rows": 5, "cols": 7, "elemSize": 4}
OTHERS = {"computeType": 68}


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
        negative = -1 << 32 if row.name.endswith("_64") else -1
        for chosen in (0, 1):
            # herk takes CUBLAS_OP_C in place of CUBLAS_OP_T.
            usual = valid | dict.fromkeys(choices, chosen)
            if "her" in row.name and "trans" in usual:
                usual["trans"] *= 2
            for name in [*choices, *sorted(valid.keys() & SIZES.keys())]:
                for value in (
                    (0, 2, 4, 6) if name.startswith("ld") else (-1, 0, ord("T")) if name in choices else (negative, 0)
                ):
                    yield row.symbols[0], name, list((usual | {name: value}).values())


@pytest.mark.thorough
@pytest.mark.skipif(HAS_GPU, reason="cuBLAS would use the made-up handle")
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


# An argument is a number, or the name of something that this makes.
ONE_ON_A_GPU = """
import ctypes, json, sys
library, symbol, arguments = ctypes.CDLL(sys.argv[1]), sys.argv[2], json.loads(sys.argv[3])
def made(function, *others):
    result = ctypes.c_void_p()
    assert function(ctypes.byref(result), *others) == 0
    return result
makers = {
    "handle": lambda: made(library.cusolverDnCreate),
    "plan": lambda: made(library.cufftCreate),
    "device": lambda: made(ctypes.CDLL("libcudart.so.13").cudaMalloc, ctypes.c_size_t(1 << 24)),
    "host": lambda: ctypes.create_string_buffer(1 << 20),
    "ints": lambda: (ctypes.c_int * 4)(16, 16, 16, 16),
    "longs": lambda: (ctypes.c_long * 4)(16, 16, 16, 16),
}
print(getattr(library, symbol)(*[makers[each]() if each in makers else ctypes.c_long(each) for each in arguments]))
"""
FILES = {"Cublas": "libcublas.so.13", "Cufft": "libcufft.so.12", "Cusolver": "libcusolver.so.12"}
VALID = {"m": 48, "n": 40, "nrhs": 3, "lda": 48, "ldb": 48, "incx": 1, "incy": 1, "elemSize": 4, "rank": 1, "batch": 2}
VALID |= {"nx": 16, "ny": 16, "nz": 16, "istride": 1, "ostride": 1, "idist": 16, "odist": 16, "type": 0x29}
VALID |= dict.fromkeys(["Lwork", "workspaceInBytesOnDevice", "workspaceInBytesOnHost"], 1 << 20)
VALID |= dict.fromkeys(["inputtype", "outputtype", "executiontype"], 4)  # CUDA_C_32F
VALID |= dict.fromkeys(["hostPtr", "bufferOnHost", "workSize"], "host")
VALID |= {"params": 0, "devIpiv": 0, "ipiv": 0, "handle": "handle", "plan": "plan"}
CHANGED = {"lda": 39, "ldb": 39, "trans": ord("T"), "uplo": ord("L"), "rank": 4, "type": 1}
CHANGED |= dict.fromkeys(["m", "n", "nrhs"], -1)
CHANGED |= dict.fromkeys(["incx", "incy", "elemSize", "nx", "batch", "istride", "ostride", "idist", "odist"], 0)


def calls_for_a_gpu():
    """With None for the changed argument of the valid call."""
    for row in Tables().library_functions:
        if not re.match(r"cusolverDn[SX]|cufft(XtMake|Make)?Plan|cublas.etVectorAsync", row.name):
            continue
        valid = {name: VALID.get(name, "device" if kind == "pointer" else 0) for name, _, kind in row.parameters}
        if "makes_handle" in row.traits:
            valid["plan"] = "host"
        if "inembed" in valid:
            valid |= dict.fromkeys(["n", "inembed", "onembed"], "longs" if re.search("Xt|64", row.name) else "ints")
        yield row, None, valid
        for name, value in valid.items():
            # getrf lets a negative size through, and its kernel faults.
            if name in CHANGED and isinstance(value, int) and not ("getrf" in row.name and name in ("m", "n")):
                yield row, name, valid | {name: CHANGED[name]}


@pytest.mark.gpu
def test_each_argument_that_is_refused_on_a_gpu_is_the_one_that_is_named(tmp_path):
    def outcome(call):
        row, changed, arguments = call
        report = tmp_path / f"{row.name}-{changed}.json"
        script = [ONE_ON_A_GPU, FILES[row.interface], row.symbols[0], json.dumps(list(arguments.values()))]
        result = cuwhy("run", "--report", report, "--", sys.executable, "-c", *script)
        causes = [cause for failure in json.loads(report.read_text())["failures"] for cause in failure["causes"]]
        return row.name, changed, int(result.stdout), causes[0]["summary"].split()[0] if causes else None

    with ThreadPoolExecutor(12) as pool:
        outcomes = list(pool.map(outcome, calls_for_a_gpu()))
    # A rule may name only what the library refuses, or it would take the blame for another failure.
    assert [each for each in outcomes if (each[2] != 0, each[3]) != (each[1] is not None, each[1])] == []
