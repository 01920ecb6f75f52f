"""The examples whose mistake is the driver: real runtimes, on no libcuda, the toolkit's stub or a stand-in."""

import json
import sys

import pytest
from recording import checking
from recording.packing import all_programs
from support.machines import DOCKER, NO_GPU, NO_NODES, NO_UVM, failing_driver, installed, machine, working_driver
from support.programs import build, toolkit
from support.running import cuwhy, run, traced

# What cuInit answers, and the library's path.
STAND_INS = {
    "old": (100, "libcuda.so.440.33.01"),
    "earlier-minor": (36, "libcuda.so.999.1"),
    "mismatched": (803, "libcuda.so.999.1"),
    "compat": (804, "compat/libcuda.so.999.1"),
    "no-gpu": (100, "libcuda.so.999.1"),
    "not-ready": (802, "libcuda.so.999.1"),
    "exclusive": (46, "libcuda.so.999.1"),
    "no-peers": (217, "libcuda.so.999.1"),
    "broken": (999, "libcuda.so.999.1"),
    "no-nodes": (999, "libcuda.so.999.1"),
    "no-uvm": (999, "libcuda.so.999.1"),
    "dead-mps": (805, "libcuda.so.999.1"),
    "sanitized": (2, "libcuda.so.999.1"),
    "full": (2, "libcuda.so.999.1"),
    "limited": (2, "libcuda.so.999.1"),
}
# How the machine differs from a healthy one.
MACHINES = {
    "none": NO_GPU | {"sys/bus/pci/devices/0000:00:00.0/vendor": None},
    "no-gpu": NO_NODES | DOCKER,
    "no-nodes": NO_NODES,
    "no-uvm": NO_UVM,
    "dead-mps": {"tmp/nvidia-mps/control": ""},
}
PROGRAMS = {program.toolkit: program for program in all_programs("examples") if program.family == "environment"}
EXAMPLES = {
    need.removeprefix("driver="): example
    for example in checking.examples_by_name().values()
    for need in example.needs
    if need.startswith("driver=")
}


def install_driver(kind, version, folder):
    """Returns the folder to search for libcuda.so.1."""
    if kind == "none":
        # In a child, as another test may have loaded one into this process.
        if run(sys.executable, "-c", "import ctypes; ctypes.CDLL('libcuda.so.1')").status != 0:
            return folder
        pytest.skip("this machine has a driver")
    if kind == "stub":
        source, name = toolkit("11.8" if version == "11.8" else "13.0") / "lib64/stubs/libcuda.so", "stubs/libcuda.so"
    else:
        result, name = STAND_INS[kind]
        claimed = 10020 if kind == "old" else int(version.partition(".")[0]) * 1000
        source = failing_driver(result, claimed)
    return installed(source, folder / name)


def run_on(kind, version, folder, runner=traced, **variables):
    search_path = install_driver(kind, version, folder)
    variables = machine(folder, MACHINES.get(kind)) | {"LD_LIBRARY_PATH": search_path, **variables}
    program = PROGRAMS[version].built(True)
    if kind == "sanitized":
        program = build(PROGRAMS[version].source, version, "-Xcompiler=-fsanitize=address")
        variables["ASAN_OPTIONS"] = "detect_leaks=0"
    if kind == "full":
        variables |= {"LD_LIBRARY_PATH": f"{search_path}:{working_driver(folder)}", "STAND_IN_FULL": 1}
    limit = ["prlimit", f"--as={4 << 30}"] if kind == "limited" else []
    return runner(*limit, program, EXAMPLES[kind].name, **variables)


# No driver is an earlier minor version than 13.0.
CASES = [(kind, version) for kind in EXAMPLES for version in PROGRAMS if (kind, version) != ("earlier-minor", "13.0")]


@pytest.mark.parametrize(("kind", "version"), CASES)
def test_the_driver_is_named_as_the_cause(kind, version, tmp_path):
    result = run_on(kind, version, tmp_path)
    assert checking.problem(EXAMPLES[kind], "mistake", result.status, result.stdout, result.reports) is None
    (tmp_path / "untraced").mkdir()
    assert result.stdout == run_on(kind, version, tmp_path / "untraced", runner=run).stdout


@pytest.mark.parametrize("kind", EXAMPLES)
def test_the_same_code_passes_with_a_working_driver(kind):
    result = traced(PROGRAMS["13.0"].built(False), EXAMPLES[kind].name, "fixed", CUWHY_SIMULATE="h100,h100")
    assert checking.problem(EXAMPLES[kind], "repair", result.status, result.stdout, result.reports) is None


@pytest.mark.parametrize("kind", ["none", "stub", "old", "mismatched"])
def test_the_cause_gives_the_path_that_was_searched(kind, tmp_path):
    (failure,) = run_on(kind, "13.0", tmp_path).failures
    assert f"LD_LIBRARY_PATH is {tmp_path}" in checking.wording(failure["causes"][0])


def test_a_hiding_variable_is_not_blamed_when_there_is_no_driver(tmp_path):
    (failure,) = run_on("none", "13.0", tmp_path, CUDA_VISIBLE_DEVICES="").failures
    assert [cause["rule"] for cause in failure["causes"]] == ["environment.no-driver"]


def test_a_variable_that_names_the_first_gpu_is_not_blamed_for_hiding_it():
    """As in a container that has the device's node, but may not use it."""
    driver = {"path": "libcuda.so.1", "version": 13000, "kernel_module": "580.65.06"}
    environment = {"driver": driver, "visible_devices": "0", "installed_devices": 1}
    call = {
        "api": "cudaFree",
        "arguments": {},
        "error": {"code": 100},
        "thread": 1,
        "device": 0,
        "runtime": 0,
        "stack": [],
    }
    trace = [
        {"schema": "cuwhy-trace/1", "type": "header", "mode": "real", "process": {"pid": 1}},
        {"type": "runtime", "runtime": {"version": 13000, "linkage": "static", "module": "app"}},
        {"type": "fact", "fact": "environment", "key": "0x0", "value": environment},
        {"type": "call"} | call,
    ]
    analyzed = cuwhy("analyze", "-", "--format", "json", stdin="".join(json.dumps(line) + "\n" for line in trace))
    [cause] = json.loads(analyzed.stdout)["failures"][0]["causes"]
    assert cause["rule"] == "environment.no-device" and "/dev/nvidiactl" in cause["fix"]
