"""A simulated program prints what it printed on a real GPU. real_gpu.py says how that was recorded."""

import json

import pytest
from simulation.real_gpu import PARTS, RECORDED, RUNTIMES, behaviour, runtime_library, structures
from support.programs import TOOLKITS, build_host
from support.running import cuwhy, run, traced

PROFILE = RECORDED / "profile.json"


@pytest.fixture
def driver(tmp_path):
    """Variables that put a driver within reach, which makes a file when it is loaded."""
    library = build_host("test_programs/simulation/telltale.cpp", "-shared", "-fPIC", name="libcuda.so.1")
    return {"LD_LIBRARY_PATH": library.parent, "TELLTALE": tmp_path / "loaded"}


def test_a_bare_program_loads_that_driver(driver):
    run(structures(), runtime_library("13.0"), **driver)
    assert driver["TELLTALE"].exists()


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize("version", TOOLKITS)
def test_behaviour(version, part, driver):
    result = traced(behaviour(version), part, CUWHY_SIMULATE="h100", CUDA_VISIBLE_DEVICES=None, **driver)
    assert "UNEXPECTED" not in result.stdout
    assert result.stdout == (RECORDED / f"{part}-{version}.txt").read_text()
    assert [gap for report in result.reports for gap in report["gaps"]] == []
    assert not driver["TELLTALE"].exists()
    if part == "healthy":
        assert (result.report["mode"], result.report["verdict"]) == ("simulated", "clean")


@pytest.mark.parametrize("version", TOOLKITS)
def test_a_stripped_program(version, driver, tmp_path):
    assert run("strip", behaviour(version), "-o", tmp_path / "stripped").status == 0
    result = traced(tmp_path / "stripped", "healthy", CUWHY_SIMULATE="h100", CUDA_VISIBLE_DEVICES=None, **driver)
    assert result.stdout == (RECORDED / f"healthy-{version}.txt").read_text()
    assert result.report["verdict"] == "clean"
    assert not driver["TELLTALE"].exists()


def structure(line, version):
    """The words of one, without the GPU's UUID and the padding in the middle."""
    name, result, *words = line.split()
    if name.startswith("cudaGetDeviceProperties") and version != "9.2":
        del words[64:68]
    if name == "cudaPointerGetAttributes" and version.startswith("10."):
        del words[3]
    return [name, result, *words]


# The words at the end that a real runtime also writes, which are padding or reserved.
PADDING = {"9.2": 1, "10.0": 1, "10.2": 1, "12.4": 3, "13.0": 16}


@pytest.mark.parametrize("version", RUNTIMES)
def test_structures_have_each_runtimes_layout(version, driver):
    result = traced(structures(), runtime_library(version), CUWHY_SIMULATE=PROFILE, CUDA_VISIBLE_DEVICES=None, **driver)
    recorded = (RECORDED / f"structures-{version}.txt").read_text()
    for line, real_line in zip(result.stdout.splitlines(), recorded.splitlines(), strict=True):
        simulated, real = structure(line, version), structure(real_line, version)
        assert simulated == real[: len(simulated)]
        assert len(real) - len(simulated) <= PADDING.get(version, 0)
    assert not driver["TELLTALE"].exists()


@pytest.mark.gpu
@pytest.mark.alone
@pytest.mark.parametrize("version", TOOLKITS)
def test_the_recording_is_still_what_the_gpu_does(version):
    if json.loads(cuwhy("profile").stdout)["gpus"][0]["compute_capability"] != "9.0":
        pytest.skip("needs compute capability 9.0")
    assert run(behaviour(version), "healthy").stdout == (RECORDED / f"healthy-{version}.txt").read_text()
