"""Each way in which a machine keeps CUDA from starting, as a program and as `cuwhy doctor` meet it."""

import errno
import json
import re
import shutil
import sys
from pathlib import Path

import pytest
from recording.checking import rule_of, wording
from support.driver import reported
from support.machines import (
    DOCKER,
    GPU,
    KERNEL,
    MODULES,
    NO_GPU,
    NO_MODULE,
    NO_NODES,
    NO_UVM,
    NOT_BUILT,
    RELEASE,
    VERSION_FILE,
    WSL,
    failing_driver,
    installed,
    machine,
    working_driver,
)
from support.programs import build_host
from support.running import cuwhy

START = "import ctypes; ctypes.CDLL('libcuda.so.1').cuInit(0)"
NOUVEAU = NO_MODULE | {f"{GPU}/driver": Path("../../drivers/nouveau")}
FEDORA = {"etc/os-release": "ID=fedora\r\n"}
ROCKY = {"etc/os-release": 'ID="rocky"\nID_LIKE="rhel centos fedora"\n'}
OTHER_GPU = "sys/bus/pci/devices/0000:01:00.0"
PASSED_THROUGH = {
    f"{OTHER_GPU}/vendor": "0x10de",
    f"{OTHER_GPU}/class": "0x030000",
    f"{OTHER_GPU}/driver": Path("vfio-pci"),
}
OLDER_MODULE = {
    VERSION_FILE: "NVRM version: NVIDIA UNIX x86_64 Kernel Module  525.60  Tue",
    "usr/lib64/libcuda.so.525.60": "",
}
SECURE_BOOT = {"sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c": "\6\0\0\0\1"}


def shut(node, error):
    return {"SHUT_NODE": node, "SHUT_ERRNO": error}


# What cuInit gives, how the machine differs, its variables, the rule, and what must and must not be said.
CASES = {
    "no GPU": (100, NO_GPU, {}, "no-device", "no NVIDIA GPU.*--simulate", "modprobe"),
    "nouveau": (100, NOUVEAU, {}, "no-device", "held by nouveau.*update-initramfs", "dracut"),
    "nouveau on Fedora": (999, NOUVEAU | FEDORA, {}, "gpu-out-of-reach", "blacklist nouveau.*dracut", "initramfs"),
    "nouveau alone": (
        100,
        NOT_BUILT | {f"{GPU}/driver": Path("nouveau")},
        {},
        "no-device",
        "ubuntu-drivers",
        "blacklist",
    ),
    "switched off": (100, NO_GPU | {MODULES: "updates/dkms/nvidia.ko:"}, {}, "no-device", "prime-select", "modprobe"),
    "one passed through": (100, NO_MODULE | PASSED_THROUGH, {}, "no-device", "modprobe nvidia", "vfio"),
    "MIG in a job": (100, {}, {"STAND_IN_MIG": 1, "SLURM_JOB_ID": 7}, "no-device", "ask for a MIG instance", "sudo"),
    "upgraded": (803, OLDER_MODULE, {}, "driver-mismatch", "passed over.*reboot", "remove the stray /"),
    "passed through": (100, NO_MODULE | {f"{GPU}/driver": Path("vfio-pci")}, {}, "no-device", "vfio-pci", "nouveau"),
    "not loaded": (100, NO_MODULE, {}, "no-device", "sudo modprobe nvidia", "install"),
    "not built": (100, NOT_BUILT, {}, "no-device", f"{KERNEL}.*ubuntu-drivers", "modprobe"),
    "not built on Rocky": (100, NOT_BUILT | ROCKY, {}, "no-device", "dnf install nvidia-open", "akmod"),
    "not signed": (100, NO_MODULE | SECURE_BOOT, {}, "no-device", "Secure Boot.*mokutil", "dkms"),
    "not taken": (100, {f"{GPU}/driver": None}, {}, "no-device", "has not taken.*NVRM", "modprobe"),
    "host's nouveau": (100, NOUVEAU | DOCKER, {}, "no-device", "on the host", "update-initramfs"),
    "docker": (100, NO_NODES | DOCKER, {}, "no-device", "started with no GPU.*--gpus all", "modprobe"),
    "pod": (100, NO_NODES, {"KUBERNETES_SERVICE_HOST": "x"}, "no-device", "nvidia.com/gpu: 1", "docker"),
    "podman": (100, NO_NODES | {"run/.containerenv": ""}, {}, "no-device", "podman run --device", "docker"),
    "lost GPUs": (100, DOCKER, shut("nvidiactl", errno.EPERM), "no-device", "cgroup.*restart the container", "chmod"),
    "batch job": (100, {}, shut("nvidia0", errno.EPERM) | {"SLURM_JOB_ID": 7}, "no-device", "--gres", "container"),
    "group": (304, {}, shut("nvidiactl", errno.EACCES), "gpu-out-of-reach", "usermod -aG video", "cgroup"),
    "one GPU of two": (
        100,
        {"dev/nvidia1": ""},
        shut("nvidia0", errno.EPERM),
        "no-device",
        "nvidia0 .forbidden",
        "cgroup",
    ),
    "MIG": (100, {}, {"STAND_IN_MIG": 1}, "no-device", "MIG mode.*nvidia-smi mig", "modprobe"),
    "WSL": (100, WSL, {}, "no-device", "installed over it.*/usr/lib/wsl/lib", "modprobe"),
    "WSL, two releases": (803, WSL, {}, "driver-mismatch", "installed over it", "reboot"),
    "WSL with no GPU": (100, WSL | {"dev/dxg": None}, {}, "no-device", "/dev/dxg.*in Windows", "modprobe"),
    "no nvidia_uvm": (999, NO_UVM, {}, "unified-memory-module", "modprobe nvidia_uvm", "host"),
    "no node for it": (304, DOCKER | {"dev/nvidia-uvm": None}, {}, "unified-memory-module", "on the host", "rmmod"),
    "suspended": (
        999,
        {"sys/power/suspend_stats/success": "2\n"},
        {},
        "unified-memory-module",
        "2 times.*rmmod",
        "host",
    ),
    "MPS in a container": (805, DOCKER, {"CUDA_MPS_PIPE_DIRECTORY": "/mps"}, "mps", "/mps .*--ipc=host", "/tmp"),
    "compat in the system's folder": (804, DOCKER, {}, "driver-mismatch", "forward-compat.*from the image", "reboot"),
    "no fabric manager on the host": (802, DOCKER, {}, "fabric-not-ready", "on the host, install", "docker"),
    "MPS full": (808, {}, {}, "mps", "no more clients", "restart"),
    "own library passed over": (
        803,
        {f"usr/lib64/libcuda.so.{RELEASE}": ""},
        {},
        "driver-mismatch",
        f"libcuda.so.{RELEASE}, was passed over.*remove the stray /",
        "upgraded",
    ),
}


def variables_for(folder, result, changes, variables):
    search_path = installed(failing_driver(result), folder / "driver/libcuda.so.535.1")
    shutil.copy(working_driver(folder) / "libnvidia-ml.so.1", search_path)
    refusing = build_host("tests/environment/refusing_access.cpp", "-shared", "-fPIC")
    return machine(folder, changes) | {"LD_LIBRARY_PATH": search_path, "LD_PRELOAD": refusing} | variables


@pytest.mark.parametrize("name", CASES)
def test_the_cause_and_its_fix_fit_the_machine(name, tmp_path):
    *setting, rule, said, not_said = CASES[name]
    variables = variables_for(tmp_path, *setting)
    (failure,) = reported(tmp_path, "--", sys.executable, "-c", START, **variables).failures
    cause = failure["causes"][0]
    words = " ".join([cause["summary"], *(each["text"] for each in cause["evidence"]), cause["fix"]])
    assert rule_of(failure) == f"environment.{rule}"
    assert re.search(said, words) and not re.search(not_said, words.replace(str(tmp_path), "")), words
    doctor = cuwhy("doctor", "--json", **variables)
    diagnosis = json.loads(doctor.stdout)
    assert (doctor.status, diagnosis["error"]) == (1, failure["error"])
    assert (diagnosis["causes"][0]["rule"], diagnosis["causes"][0]["fix"]) == (cause["rule"], cause["fix"])


@pytest.mark.parametrize(("visible", "rule"), [("1", "devices-hidden"), ("", "devices-hidden"), (None, "no-device")])
def test_under_wsl_with_the_driver_of_windows(visible, rule, tmp_path):
    search_path = installed(failing_driver(100), tmp_path / "wsl/libcuda.so.1.1")
    variables = machine(tmp_path, WSL) | {"LD_LIBRARY_PATH": search_path, "CUDA_VISIBLE_DEVICES": visible}
    (cause,) = json.loads(cuwhy("doctor", "--json", **variables).stdout)["causes"]
    assert cause["rule"] == f"environment.{rule}" and "modprobe" not in cause["fix"]


def test_with_no_cause_what_was_found_is_listed_in_order(tmp_path):
    (failure,) = reported(tmp_path, "--", sys.executable, "-c", START, **variables_for(tmp_path, 999, {}, {})).failures
    found = ["ubuntu", "1 NVIDIA GPU held by nvidia", f"{RELEASE}, with nvidia_uvm", "nvidiactl nvidia0", "libcuda"]
    assert failure["causes"] == [] and re.search(".*".join(found), failure["note"])


TAKE_TOO_MUCH = """
import ctypes
driver, place = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
driver.cuInit(0), driver.cuDevicePrimaryCtxRetain(ctypes.byref(place), 0), driver.cuCtxSetCurrent(place)
exit(driver.cuMemAlloc_v2(ctypes.byref(place), ctypes.c_size_t(60 << 30)))
"""


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ({}, "also used by process 4242 (trainer) with 48128 MiB."),
        ({"STAND_IN_OTHER_IDS": 1}, "4242 with 48128 MiB, process 777"),
    ],
)
def test_full_memory_names_the_other_processes(variables, said, tmp_path):
    variables = machine(tmp_path, {"proc/4242/comm": "trainer\n"}) | variables
    command = [sys.executable, "-c", TAKE_TOO_MUCH]
    (failure,) = reported(tmp_path, "--", *command, LD_LIBRARY_PATH=working_driver(tmp_path), **variables).failures
    assert rule_of(failure) == "memory.exhausted" and said in wording(failure["causes"][0])
