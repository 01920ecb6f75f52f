"""A simulation refuses PTX only where NVIDIA's compiler does."""

import random
import re
import sys

import pytest
from support.programs import build, toolkit
from support.running import cuwhy, run

LOAD_EACH = """
import ctypes, sys
driver, handle = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
driver.cuInit(0), driver.cuDevicePrimaryCtxRetain(ctypes.byref(handle), 0), driver.cuCtxSetCurrent(handle)
print(*(driver.cuModuleLoad(ctypes.byref(handle), path.encode()) for path in sys.argv[1:]))
"""


def results_of_loading(paths):
    result = cuwhy("run", "--simulate", "h100", "--", sys.executable, "-c", LOAD_EACH, *paths)
    return list(map(int, result.stdout.split()))


@pytest.mark.thorough
def test_what_nvcc_writes_is_taken():
    sources = [f"test_programs/kernels/{name}.cu" for name in ("language", "cooperation", "limits")]
    builds = [("13.0", "-lineinfo"), ("13.0", "-G"), ("11.8", "-O2")]
    paths = [build(each, version, "-ptx", flag, debug=False) for each in sources for version, flag in builds]
    assert results_of_loading(paths) == [0] * len(paths)


def test_a_changed_text_is_refused_only_if_ptxas_refuses_it(tmp_path):
    text = build("test_programs/driver/kernels.cu", "13.0", "-ptx", debug=False).read_text()
    words, seeded, paths = list(re.finditer(r"\w+|\S", text)), random.Random(7), []
    for index in range(150):
        word = seeded.choice(words)
        other = seeded.choice(["", f"{word[0]}3", f"\n{word[0]}", f"/* ; }} */{word[0]}", seeded.choice(words)[0]])
        paths.append(tmp_path / f"{index}.ptx")
        paths[-1].write_text(text[: word.start()] + other + text[word.end() :])
    refused = [path for path, result in zip(paths, results_of_loading(paths), strict=True) if result]
    ptxas = [toolkit("13.0") / "bin/ptxas", "-arch=sm_90", "-o", tmp_path / "out"]
    assert len(refused) > 10 and [path for path in refused if run(*ptxas, path).status == 0] == []


def test_a_version_is_too_old_for_a_target_only_if_ptxas_says_so(tmp_path):
    paths = []
    for target in (75, 80, 86, 87, 89, 90, "90a"):
        for version in ("6.2", "6.3", "6.5", "7.0", "7.1", "7.3", "7.4", "7.7", "7.8", "8.0"):
            paths.append(tmp_path / f"{target}-{version}.ptx")
            paths[-1].write_text(
                f".version {version}\n.target sm_{target}\n.address_size 64\n.entry idle() {{ ret; }}\n"
            )
    ptxas = [toolkit("13.0") / "bin/ptxas", "-arch=sm_90a", "-o", tmp_path / "out"]
    assert list(map(bool, results_of_loading(paths))) == [run(*ptxas, path).status != 0 for path in paths]
