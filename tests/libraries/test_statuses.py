"""The libraries' examples: with the real library where that needs no GPU, and else with a stand-in."""

import shutil
import sys

import pytest
from environment.test_drivers import install_driver
from recording import checking
from recording.packing import Program
from support.driver import real_driver_folder, reported
from support.machines import NO_GPU, machine
from support.programs import build, build_host, toolkit
from support.running import HAS_GPU, run

PROGRAM = Program("examples", "libraries", "13.0")
EXAMPLES = [each for each in checking.examples_by_name().values() if each.need("library") not in ("", "gpu")]


def stand_in(folder, name, *flags):
    soname = ".".join(name.split(".")[:3])
    built = build_host("tests/libraries/stand_in_library.cpp", "-shared", "-fPIC", f"-Wl,-soname,{soname}", *flags)
    return shutil.copy(built, folder / name)


def stand_ins(folder):
    return [stand_in(folder, "libcublas.so.13"), stand_in(folder, "libcufft.so.12", "-DFFT")]


def libraries_of(kind, folder):
    """The variables of a machine with that kind of library."""
    if kind == "stand-in":
        driver = install_driver("no-gpu", "13.0", folder)
        return {"LD_PRELOAD": " ".join(map(str, stand_ins(folder))), "LD_LIBRARY_PATH": driver}
    if kind == "mixed":
        parts = [stand_in(folder, name, "-DBROKEN") for name in ("libcublas.so.13.0.2", "libcublasLt.so.13.1.0")]
        return {"LD_PRELOAD": " ".join(map(str, parts)), "LD_LIBRARY_PATH": install_driver("no-gpu", "13.0", folder)}
    names = ["libcurand.so.10", "libnvrtc.so.13"] if kind == "real" else ["libcublas.so.13"]
    search_path = [toolkit("libraries") / "lib64"]
    if kind == "no-gpu":
        search_path.append(real_driver_folder())
    elif kind != "real":
        search_path.append(install_driver({"no-driver": "none", "broken-driver": "broken"}[kind], "13.0", folder))
    return {"LD_PRELOAD": " ".join(names), "LD_LIBRARY_PATH": ":".join(map(str, search_path))}


@pytest.mark.skipif(HAS_GPU, reason="the machines here are ones with no GPU")
@pytest.mark.parametrize("form", ["mistake", "repair"])
@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_an_example(example, form, tmp_path):
    kind = "stand-in" if form == "repair" and example.machines_fault else example.need("library")
    command = [PROGRAM.built(), example.name, *["fixed"] * (form == "repair")]
    variables = libraries_of(kind, tmp_path) | machine(tmp_path, NO_GPU if kind.startswith("no-") else {})
    result, bare = reported(tmp_path, "--", *command, **variables), run(*command, **variables)
    assert result.stdout == bare.stdout
    assert checking.problem(example, form, bare.status, result.stdout, result.reports) is None
    assert result.status == (form == "mistake")


def test_a_library_that_is_linked_in_is_traced_by_its_symbols(tmp_path):
    program = build(
        PROGRAM.source, "13.0", str(build_host("tests/libraries/stand_in_library.cpp", "-c", name="blas.o"))
    )
    (failure,) = reported(tmp_path, "--", program, "row_length_for_lda").failures
    assert (failure["api"], checking.rule_of(failure)) == ("cublasSgemm", "blas.leading-dimension")


@pytest.mark.parametrize(("sizes", "named"), [("16, 0, 0", "nz is 0"), ("0, 0, 16", "nx is 0")])
def test_of_a_real_plans_empty_sizes_the_one_that_cufft_fails_on_is_named(sizes, named, tmp_path):
    script = f"from ctypes import *; exit(CDLL(None).cufftPlan3d(byref(c_int()), {sizes}, 0x2a))"
    (failure,) = reported(tmp_path, "--", sys.executable, "-c", script, **libraries_of("stand-in", tmp_path)).failures
    assert [cause["summary"].partition(",")[0] for cause in failure["causes"]] == [named]
