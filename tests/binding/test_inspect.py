"""`cuwhy inspect`, and with it the fat-binary reader, against cuobjdump and the real runtime."""

import json
import re
import shutil
import subprocess

import pytest
from support.linking import FOLDER, link, program, shared_runtime, version_number, work_object
from support.player import members
from support.programs import ROOT, TOOLKITS, build, build_host, toolkit
from support.running import cuwhy, run, traced


def gencode(architecture, *codes):
    return f"-gencode=arch=compute_{architecture},code=[{','.join(f'{code}_{architecture}' for code in codes)}]"


# Between them: no compression, lz4 and zstd; both ELF ABIs; both suffixes; a source's name.
BUILDS = {
    "11.8": [gencode(35, "sm"), gencode(90, "sm", "compute")],
    "12.4": [gencode(75, "sm"), gencode("90a", "sm", "compute"), "-Xfatbin=-compress-all", "-lineinfo"],
    "13.0": [gencode(80, "sm"), gencode(90, "sm"), gencode("100f", "sm", "compute"), "-Xfatbin=-compress-all"],
}


def resources(version):
    return build(f"{FOLDER}/resources.cu", version, targets=BUILDS[version])


def separate(version):
    return build(f"{FOLDER}/work.cu", version, "-rdc=true", "-DSEPARATE", f"{FOLDER}/helper.cu", f"{FOLDER}/main.cpp")


def inspected(binary, *options, **variables):
    result = cuwhy("inspect", binary, "--json", *options, **variables)
    assert result.status == 0, result.stderr
    return json.loads(result.stdout)


def only_module(binary):
    [module] = [module for module in inspected(binary, "--kernels")["modules"] if not module["empty"]]
    return module


def resource_usage(version):
    # Today's cuobjdump has dropped the oldest architectures.
    tool = toolkit("11.8" if version == "11.8" else "cuobjdump") / "bin/cuobjdump"
    return subprocess.run([tool, "-res-usage", resources(version)], capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("version", TOOLKITS)
def test_targets_are_those_of_cuobjdump(version):
    listed = re.findall(
        r"Fatbin (elf|ptx) code:\n=+\narch = sm_(\w+)\ncode version = \[(\d+),(\d+)\]", resource_usage(version)
    )
    expected = [
        (f"sm_{name}", None) if kind == "elf" else (f"compute_{name}", f"{major}.{minor}")
        for kind, name, major, minor in listed
    ]
    modules = inspected(resources(version))["modules"]
    assert [(target["name"], target["ptx_version"]) for module in modules for target in module["targets"]] == expected
    assert len(expected) >= 3


@pytest.mark.parametrize("version", TOOLKITS)
def test_kernel_resources_are_those_of_cuobjdump(version):
    expected = {}
    for part in resource_usage(version).split("arch = ")[1:]:
        target = part.split()[0]
        reserved = 1024 if int(re.search(r"\d+", target)[0]) >= 90 else 0
        for name, *numbers in re.findall(r"Function (\w+):\s+REG:(\d+) STACK:(\d+) SHARED:(\d+)", part):
            registers, stack, shared = map(int, numbers)
            expected[target, name] = (registers, stack, max(shared - reserved, 0))
    kernels = only_module(resources(version))["kernels"]
    found = {(k["target"], k["symbol"]): (k["registers"], k["local_bytes"], k["static_shared_bytes"]) for k in kernels}
    assert found == expected and len(found) >= 8


@pytest.mark.parametrize("version", TOOLKITS)
def test_kernel_resources_are_those_of_the_source(version):
    for kernel in only_module(resources(version))["kernels"]:
        has_clusters = kernel["target"].startswith(("sm_90", "sm_100"))
        assert (
            kernel["static_shared_bytes"],
            kernel["max_threads"],
            kernel["required_cluster"],
            kernel["parameter_sizes"],
        ) == {
            "bounded": (400, 128, None, [8, 8, 1]),
            "large_tile": (49152, None, None, [8]),
            "dynamic_tile": (0, None, None, [8]),
            "paired": (0, None, [2, 1, 1] if has_clusters else None, []),
        }[kernel["name"]]


@pytest.mark.gpu
@pytest.mark.parametrize("version", TOOLKITS)
def test_kernel_resources_are_those_of_the_runtime(version):
    printed = run(resources(version)).stdout.splitlines()
    fields = ["name", "registers", "static_shared_bytes", "local_bytes", "constant_bytes"]
    by_target = {}
    for kernel in only_module(resources(version))["kernels"]:
        by_target.setdefault(kernel["target"], []).append(" ".join(str(kernel[field]) for field in fields))
    assert printed in by_target.values()


def test_gpus_and_flags():
    gpus = {gpu["id"]: gpu for gpu in inspected(resources("11.8"))["gpus"]}
    assert {name: gpus[name]["runs"] for name in ("k80", "t4", "h100", "rtx-5090")} == {
        "k80": "native",
        "t4": "no",
        "h100": "native",
        "rtx-5090": "jit",
    }
    assert (gpus["t4"]["flag"], gpus["t4"]["toolkit"]) == ("-gencode arch=compute_75,code=sm_75", None)
    assert "12.8" in gpus["rtx-5090"]["toolkit"]


def test_suffixes_limit_where_ptx_runs():
    assert cuwhy("inspect", resources("12.4"), "--gpu", "b200").status == 1
    assert cuwhy("inspect", resources("13.0"), "--gpu", "b200").status == 0
    assert cuwhy("inspect", resources("13.0"), "--gpu", "rtx-5090").status == 1


def test_text_for_one_gpu():
    result = cuwhy("inspect", resources("12.4"), "--gpu", "A100")
    assert result.status == 1
    for words in (
        "CUDA 12.4, static",
        "resources.cu",
        "sm_75, sm_90a, compute_90a (PTX 8.4)",
        "runs not at all",
        "code=sm_80",
    ):
        assert words in result.stdout


def test_text_for_all_gpus():
    text = cuwhy("inspect", resources("11.8"), "--kernels").stdout
    assert re.search(r"h100 +sm_90 +natively\n", text)
    assert re.search(r"t4 +sm_75 +not at all +-gencode arch=compute_75,code=sm_75\n", text)
    assert re.search(r"bounded for sm_90: \d+ registers, 400 bytes shared, 200 bytes local, at most 128 threads", text)


def test_json_keeps_the_fields_of_its_first_version():
    kept = json.loads((ROOT / "tests/fixtures/formats/inspect-1.json").read_text())
    today = inspected(resources("12.4"), "--kernels")
    assert today["schema"] == kept["schema"]
    assert members(kept) <= members(today)


@pytest.mark.parametrize("version", TOOLKITS)
def test_shared_runtime_is_found_where_the_loader_would(version):
    [runtime] = inspected(program(version, "shared"))["runtimes"]
    assert (runtime["linkage"], runtime["version"]) == ("shared", version_number(version))


def test_shared_runtime_that_is_not_installed():
    old = build_host(f"{FOLDER}/main.cpp", work_object("9.2"), shared_runtime("9.2"))
    [runtime] = inspected(old, LD_LIBRARY_PATH=None)["runtimes"]
    assert (runtime["soname"], runtime["version"], runtime["path"]) == ("libcudart.so.9.2", None, None)
    assert inspected(old, LD_LIBRARY_PATH=shared_runtime("9.2").parent)["runtimes"][0]["version"] == 9020


@pytest.mark.parametrize("version", ["11.8", "13.0"])
def test_separate_compilation_keeps_its_ptx(version):
    module = only_module(separate(version))
    assert module["separately_compiled"]
    assert [target["name"] for target in module["targets"]] == ["sm_90", "compute_90"]
    assert [kernel["name"] for kernel in module["kernels"]] == ["blend"]


def test_the_worst_module_decides():
    other = build(f"{FOLDER}/resources.cu", "13.0", "-c", targets=[gencode(80, "sm")])
    both = link("both", "13.0", "static", other, work_object("13.0"))
    gpus = {gpu["id"]: (gpu["runs"], gpu["modules"]) for gpu in inspected(both)["gpus"]}
    assert (gpus["h100"], gpus["a100"], gpus["t4"]) == (("no", [0]), ("no", [1]), ("no", [0, 1]))


def test_object_file_and_bare_fat_binary(tmp_path):
    subprocess.run(["objcopy", "-Obinary", "-j.nv_fatbin", work_object("13.0"), tmp_path / "work.fatbin"], check=True)
    for binary in (work_object("13.0"), tmp_path / "work.fatbin"):
        assert [target["name"] for target in only_module(binary)["targets"]] == ["sm_90", "compute_90"]


def test_program_without_gpu_code_is_not_said_to_run():
    answer = inspected(shutil.which("ls"))
    assert (answer["runtimes"], answer["modules"], answer["gpus"]) == ([], [], [])
    assert cuwhy("inspect", shutil.which("ls"), "--gpu", "h100").status == 3


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        (b"#!/bin/sh\n", "script"),
        (b"!<arch>\n", "static library"),
        (b"MZ", "not a Linux program"),
        (b"\x7fELF\x02\x01", "cut short"),
    ],
)
def test_bad_file(content, cause, tmp_path):
    (tmp_path / "input").write_bytes(content)
    result = cuwhy("inspect", tmp_path / "input")
    assert (result.status, result.stdout) == (125, "")
    assert str(tmp_path / "input") in result.stderr and cause in result.stderr


def test_bad_path_and_bad_gpu(tmp_path):
    assert "No such file" in cuwhy("inspect", tmp_path / "missing").stderr
    assert "directory" in cuwhy("inspect", tmp_path).stderr
    result = cuwhy("inspect", program("13.0"), "--gpu", "h10")
    assert result.status == 125 and "h100" in result.stderr


def shared_bytes(binary):
    return {kernel["name"]: kernel["static_shared_bytes"] for kernel in only_module(binary)["kernels"]}


@pytest.mark.parametrize("version", TOOLKITS)
def test_static_shared_memory_is_as_declared_before_the_device_link(version):
    declared = {"bounded": 400, "large_tile": 49152, "dynamic_tile": 0, "paired": 0}
    assert shared_bytes(build(f"{FOLDER}/resources.cu", version, "-dc")) == declared


@pytest.mark.parametrize("version", ["11.8", "13.0"])
def test_ptx_gives_the_static_shared_memory_of_its_machine_code(version):
    def told(program):
        return [line.split()[2] for line in traced(program, CUWHY_SIMULATE="h100").stdout.splitlines()]

    only_ptx = build(f"{FOLDER}/resources.cu", version, targets=[gencode(90, "compute")])
    assert told(only_ptx) == told(resources(version)) == ["400", "0", "49152", "0"]
