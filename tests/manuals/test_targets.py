"""Which code runs on which GPU, and which toolkit builds it, with nvcc, ptxas and nvlink as the judges."""

import re

import pytest
from manuals.asking import answer, answers, assemble, capabilities_of, profile_of, tool
from support.programs import TOOLKITS, build, build_host, nvcc
from support.running import cuwhy, run, traced
from tables import version_number

LAUNCH = "test_programs/simulation/one_launch.cu"


def targets_of(version):
    """With those that have a suffix."""
    return sorted(set(re.findall(r"'(sm_\d+[af]?)'", tool(version, "ptxas", "--help").stdout)))


def our_fits(pairs):
    said = answers(f"runs {target} {capability}" for target, capability in pairs)
    return {pair for pair, word in zip(pairs, said, strict=True) if word == "yes"}


@pytest.mark.parametrize("version", TOOLKITS)
def test_a_toolkit_has_the_architectures_that_its_nvcc_lists(version):
    ours = set(answer(f"architectures {version_number(version)}").split())
    assert ours == set(tool(version, "nvcc", "--list-gpu-code").stdout.split())
    assert ours == set(tool(version, "nvcc", "--list-gpu-arch").stdout.replace("compute", "sm").split())


@pytest.mark.parametrize("version", TOOLKITS)
def test_a_toolkit_has_the_ptx_that_its_ptxas_reads_last(version, tmp_path):
    (tmp_path / "late.ptx").write_text(".version 99.0\n.target sm_90\n")
    refusal = tool(version, "ptxas", tmp_path / "late.ptx").stderr
    assert f"current version is '{answer(f'ptx {version_number(version)}')}'" in refusal


@pytest.mark.parametrize("version", ["11.8", "13.0"])
def test_machine_code_runs_where_nvlink_takes_it(version, tmp_path):
    pairs = [(target, capability) for target in targets_of(version) for capability in capabilities_of(version)]
    taken = set()
    for target in targets_of(version):
        assert assemble(version, tmp_path, target, target, "-c").returncode == 0
        for capability in capabilities_of(version):
            arguments = ["-arch", f"sm_{capability}", tmp_path / "kernel.cubin", "-o", tmp_path / "linked.cubin"]
            if tool(version, "nvlink", *arguments).returncode == 0:
                taken.add((target, capability))
    assert our_fits(pairs) == taken
    assert ("sm_80", 89) in taken and ("sm_80", 87) not in taken


def test_ptx_runs_where_ptxas_compiles_it(tmp_path):
    targets = targets_of("13.0")
    pairs = [(target.replace("sm", "compute"), each) for target in targets for each in capabilities_of("13.0")]
    compiled = set()
    for target, capability in pairs:
        # The driver compiles for the very GPU, with all of its features.
        gpu = f"sm_{capability}a" if f"sm_{capability}a" in targets else f"sm_{capability}"
        if assemble("13.0", tmp_path, target.replace("compute", "sm"), gpu).returncode == 0:
            compiled.add((target, capability))
    assert our_fits(pairs) == compiled
    assert ("compute_100f", 103) in compiled and ("compute_100f", 110) not in compiled


def test_code_for_10_1_follows_its_gpu_to_the_new_name():
    targets = ["sm_100", "sm_100f", "sm_101", "sm_101a", "compute_101f"]
    pairs = [(target, capability) for target in targets for capability in (101, 103, 110)]
    renamed = {(target, capability) for target in targets[2:] for capability in (101, 110)}
    assert our_fits(pairs) == {("sm_100", 103), ("sm_100f", 103), *renamed}


@pytest.mark.parametrize("version", TOOLKITS)
def test_advice_can_be_typed(version):
    """Each flag either works with this toolkit and gives code that runs, or comes with the toolkit that it takes."""
    gpus = [13, 21, 30, *capabilities_of("11.8"), *capabilities_of("13.0"), 101, 107, 130]
    all_advice = answers(f"advice {gpu} {version_number(version)} 0" for gpu in gpus)
    offered = []
    for gpu, advice in zip(gpus, all_advice, strict=True):
        assert ("cannot target" in advice) == (gpu not in capabilities_of(version)), advice
        with_this_toolkit = advice.partition("Or stay")[2] if "cannot target" in advice else advice
        offered += [(gpu, *found) for found in re.findall(r"-gencode (arch=\w+,code=(\w+))", with_this_toolkit)]
        dropped = gpu < capabilities_of(version)[0] or (gpu, version) == (101, "13.0")
        assert bool(with_this_toolkit) != dropped, advice
    assert len(our_fits([(code, gpu) for gpu, _, code in offered])) == len({gpu for gpu, _, _ in offered})
    flags = [f"-gencode={flag}" for _, flag, _ in offered]
    tried = run(*nvcc(version), "--dryrun", "-c", LAUNCH, *flags)
    assert tried.status == 0, tried.stderr


@pytest.mark.parametrize(
    ("gpu", "toolkit", "has_ptx", "ending"),
    [
        (86, 11000, 0, "code=sm_80, machine code that also runs on this GPU."),
        (103, 12080, 1, "code=sm_100, machine code that also runs on this GPU."),
        (110, 12090, 0, "code=sm_101, machine code that also runs on this GPU."),
        (90, 11040, 0, "code=compute_86, PTX that the driver compiles for this GPU."),
        (120, 11080, 1, "rebuild with CUDA 12.8 or later and -gencode arch=compute_120,code=sm_120."),
        (61, 0, 0, "and rebuild with CUDA 8.0 to 12.9."),
    ],
)
def test_advice_for_another_toolkit(gpu, toolkit, has_ptx, ending):
    assert answer(f"advice {gpu} {toolkit} {has_ptx}").endswith(ending)


def test_the_oldest_driver_for_a_runtime_is_that_of_the_release_notes():
    branches = {9020: 396, 10000: 410, 10010: 418, 10020: 440, 11000: 450, 11080: 450, 12090: 525, 13020: 580}
    assert answers(f"driver {runtime}" for runtime in branches) == [
        f"NVIDIA driver {branch} or newer" for branch in branches.values()
    ]


def for_ampere():
    return build(LAUNCH, "13.0", targets=["-gencode=arch=compute_80,code=sm_80"])


def kepler_ptx():
    return build(LAUNCH, "11.8", targets=["-gencode=arch=compute_35,code=compute_35"])


def test_a_tegra_gpu_takes_no_other_gpus_machine_code(tmp_path):
    (tmp_path / "orin.json").write_text(profile_of(87))
    [failure] = traced(for_ampere(), CUWHY_SIMULATE=tmp_path / "orin.json").failures
    [cause] = failure["causes"]
    assert cause["rule"] == "target.no-code-for-gpu" and "Tegra" in cause["evidence"][-1]["text"]
    assert traced(for_ampere(), CUWHY_SIMULATE="rtx-4090").report["verdict"] == "clean"


def test_ptx_is_not_advised_to_a_program_that_has_it():
    shown = cuwhy("inspect", kepler_ptx(), "--gpu", "rtx-5090").stdout
    assert "CUDA 12.8 or later" in shown and "Or stay" not in shown


@pytest.mark.parametrize(
    ("gpu", "steps", "reason"),
    [
        ("gtx-1050", [], "it has no GPU code that runs there, and CUDA 13.0 cannot make any"),
        ("k80", [], "the last driver for that GPU is for CUDA 11.4, and runtime 13.0 does not start on it"),
        ("tesla-c2050", ["no kernel"], "the last driver for that GPU is for CUDA 9.1"),
    ],
)
def test_a_build_that_cannot_run_on_a_dropped_gpu_is_not_clean(gpu, steps, reason):
    result = traced(for_ampere(), *steps, CUWHY_SIMULATE=gpu)
    [gap] = result.report["gaps"]
    assert (result.status, result.report["verdict"], gap["kind"]) == (0, "inconclusive", "unsupported-gpu")
    assert reason in gap["text"]
    assert cuwhy("run", "--simulate", gpu, "--", for_ampere(), *steps).status == 3


def test_a_dropped_gpu_whose_driver_runs_the_runtime_serves_a_program_with_no_kernel():
    result = traced(for_ampere(), "no kernel", CUWHY_SIMULATE="gtx-1050")
    assert (result.report["verdict"], result.stdout) == ("clean", "driver 13000\n")


def test_a_gpus_last_driver_cannot_read_later_ptx():
    result = traced(kepler_ptx(), CUWHY_SIMULATE="k80")
    assert result.stdout == "driver 11040\n"
    [cause] = result.failures[0]["causes"]
    assert cause["rule"] == "target.ptx-newer-than-driver"
    assert "code=sm_37" in cause["fix"] and "install" not in cause["fix"]
    assert traced(kepler_ptx(), CUWHY_SIMULATE="gtx-1050").report["verdict"] == "clean"


@pytest.mark.parametrize(("driver", "is_keplers_last"), [(11040, True), (11060, False)])
def test_advice_to_upgrade_a_driver_says_which_gpus_have_no_newer_one(driver, is_keplers_last):
    flags = ["-shared", "-fPIC", f"-DVERSION={driver}", "-DINIT_RESULT=100"]
    library = build_host("tests/environment/stand_in_driver.cpp", *flags, name="libcuda.so.1")
    [cause] = traced(for_ampere(), LD_LIBRARY_PATH=library.parent).failures[0]["causes"]
    assert cause["fix"].startswith("install NVIDIA driver 580 or newer")
    assert cause["fix"].endswith("For Kepler GPUs there is no newer driver.") == is_keplers_last
