"""`cuwhy doctor`, beyond the causes that test_machines.py has."""

import json
import shutil

import pytest
from support.driver import real_driver_folder
from support.linking import FOLDER, plugin
from support.machines import DOCKER, NO_GPU, NOT_BUILT, RELEASE, WSL, installed, machine, working_driver
from support.programs import build, build_host, toolkit
from support.running import HAS_GPU, cuwhy, run

no_driver = pytest.mark.skipif(HAS_GPU, reason="this machine has a driver")


@pytest.fixture
def doctor(tmp_path):
    variables = machine(tmp_path) | {"LD_LIBRARY_PATH": working_driver(tmp_path)}
    return lambda *arguments, **changes: cuwhy("doctor", *arguments, **variables | changes)


def flat(result):
    return " ".join(result.stdout.split())


def test_a_healthy_machine_fills_one_screen(doctor):
    result = doctor()
    assert result.status == 0 and len(result.stdout.splitlines()) <= 24
    for part in ("CUDA starts here", f"libcuda.so.{RELEASE}, for CUDA 12.4, found by LD_LIBRARY_PATH", "(sm_86)"):
        assert part in flat(result)
    diagnosis = json.loads(doctor("--json").stdout)
    assert (diagnosis["schema"], diagnosis["starts"], diagnosis["causes"]) == ("cuwhy-doctor/1", True, [])


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_it_tells_no_secret(doctor, form, tmp_path):
    text = doctor(*form, HOME=f"{tmp_path}/", CUDA_TOKEN="hunter2", NVIDIA_API_KEY="hunter2").stdout
    assert "~/lib/libcuda" in text and str(tmp_path) not in text and "hunter2" not in text
    assert run("hostname").stdout.strip() not in text.split()


@pytest.mark.parametrize(
    ("mishap", "said"), [("hang", "had not returned after 0.5 s"), ("crash", "crashed with signal 6")]
)
def test_it_outlives_a_driver_that_does_not_return(doctor, mishap, said):
    result = doctor("--timeout", "0.5" if mishap == "hang" else "60", STAND_IN_MISHAP=mishap)
    assert result.status == 1 and f"cuInit {said}" in flat(result) and RELEASE in result.stdout


def test_a_crash_after_the_start_is_no_success(doctor):
    result = doctor(STAND_IN_MISHAP="late")
    assert result.status == 1 and "describing the devices crashed" in flat(result)


def test_a_package_may_have_a_library_for_each_gpu(doctor, tmp_path):
    (tmp_path / "blur").mkdir()
    for target, status in [("sm_90", 1), ("sm_86", 0)]:
        flags = ["-shared", "-Xcompiler=-fPIC"]
        shutil.copy(
            build(f"{FOLDER}/work.cu", "12.4", *flags, targets=[f"-arch={target}"]), tmp_path / f"blur/{target}.so"
        )
        assert doctor(tmp_path / "blur").status == status


def test_a_program_that_lacks_a_library_does_not_fit(doctor):
    library = build_host(f"{FOLDER}/leaf.cpp", "-shared", "-fPIC", "-Wl,-soname,libcublas.so.99", name="libcublas.so")
    result = doctor(build_host("test_programs/command/empty.cpp", "-Wl,--no-as-needed", library))
    assert result.status == 1 and "does not find libcublas.so.99" in flat(result)


def test_a_package_that_lacks_a_library_is_told_so(doctor, tmp_path):
    library = build_host(f"{FOLDER}/leaf.cpp", "-shared", "-fPIC", "-Wl,-soname,libcublas.so.99", name="libcublas.so")
    (tmp_path / "blur").mkdir()
    flags = ["-shared", "-fPIC", "-Wl,--no-as-needed", library]
    shutil.copy(build_host("test_programs/command/empty.cpp", *flags), tmp_path / "blur/extension.so")
    assert "does not find libcublas.so.99" in flat(doctor(tmp_path / "blur"))


@pytest.mark.parametrize(("changes", "said"), [({}, "the stub hides its library"), (WSL, "Install no Linux driver")])
def test_the_toolkits_stub_is_named(changes, said, tmp_path):
    stubs = installed(toolkit("13.0") / "lib64/stubs/libcuda.so", tmp_path / "stubs/libcuda.so")
    result = cuwhy("doctor", **machine(tmp_path, changes), LD_LIBRARY_PATH=stubs)
    assert result.status == 1 and "the toolkit's stub" in flat(result) and said in flat(result)


def test_a_broken_first_gpu_is_not_passed_over(doctor):
    assert doctor(STAND_IN_GPUS=2, STAND_IN_CONTEXT=46).status == 0
    result = doctor(STAND_IN_GPUS=2, STAND_IN_CONTEXT=214)
    assert result.status == 1 and "ECC" in result.stdout


def test_a_gpu_that_another_process_holds(doctor):
    result = doctor(STAND_IN_CONTEXT=46)
    assert result.status == 1 and "one process at a time" in flat(result) and "process 4242" in flat(result)


@no_driver
@pytest.mark.parametrize(
    ("changes", "said"),
    [
        (NO_GPU, "no NVIDIA GPU on its PCI bus"),
        (WSL, "driver in Windows, and none in Linux"),
        (DOCKER, "docker run --gpus all"),
        ({".singularity.d/runscript": ""}, "apptainer run --nv"),
        (NOT_BUILT, "ubuntu-drivers install"),
        (DOCKER | {"usr/lib64/libcuda.so.1": ""}, "must be empty or damaged"),
        ({f"usr/local/nvidia/lib64/libcuda.so.{RELEASE}": ""}, "nvidia/lib64, which has it, to LD_LIBRARY_PATH"),
    ],
)
def test_with_no_driver_the_advice_fits_the_machine(changes, said, tmp_path):
    result = cuwhy("doctor", **machine(tmp_path, changes))
    assert result.status == 1 and "there is no driver" in result.stdout and said in flat(result)
    assert "modprobe" not in result.stdout


@no_driver
def test_on_this_machine_with_nvidias_own_driver():
    diagnosis = json.loads(
        cuwhy("doctor", "--json", LD_LIBRARY_PATH=real_driver_folder(), CUDA_VISIBLE_DEVICES=None).stdout
    )
    assert (diagnosis["error"]["name"], diagnosis["causes"][0]["rule"]) == (
        "CUDA_ERROR_NO_DEVICE",
        "environment.no-device",
    )


@pytest.mark.parametrize(
    ("version", "target", "status", "said"),
    [
        ("12.4", "-arch=sm_80", 0, "starts on this driver. its GPU code runs on Stand-in GPU (sm_86)."),
        ("12.4", "-arch=sm_90", 1, "no code that runs on Stand-in GPU (sm_86): add -gencode arch=compute_86"),
        ("13.0", "-arch=sm_80", 1, "runtime 13.0 (static) does not start on this driver"),
        ("13.0", "-arch=compute_80", 1, "only PTX that is newer than the driver"),
    ],
)
def test_a_program_is_set_beside_the_driver_and_the_gpu(doctor, version, target, status, said):
    result = doctor(build("test_programs/simulation/one_launch.cu", version, targets=[target]))
    assert result.status == status and said in flat(result)


def test_each_library_of_a_package_is_looked_at(doctor, tmp_path):
    package = tmp_path / "site-packages/blur"
    (package / "lib").mkdir(parents=True)
    shutil.copy(plugin("13.0"), package / "lib/libblur.so.1")
    (package / "notes.so").write_text("INPUT(libblur.so.1)\n")
    result = doctor("--json", package)
    files = [(each["file"].rpartition("/")[2], each["fits"]) for each in json.loads(result.stdout)["files"]]
    assert (result.status, files) == (1, [("libblur.so.1", False), ("notes.so", True)])


@pytest.mark.parametrize(
    ("arguments", "said"),
    [(["no-such-program"], "No such file"), (["README.md"], "README.md"), (["--timeout", "x"], "--timeout")],
)
def test_bad_input_is_refused(doctor, arguments, said):
    result = doctor(*arguments)
    assert (result.status, result.stdout) == (125, "") and said in result.stderr
