"""Puts questions to cuwhy's tables, and to the toolkits' tools."""

import functools
import json
import subprocess

from support.programs import toolkit
from support.running import BUILD, cuwhy, run


def answers(questions):
    """answers.cpp has the questions."""
    result = run(BUILD / "tests/manuals/answers", stdin="".join(f"{question}\n" for question in questions))
    assert result.status == 0, result.stderr
    return result.stdout.splitlines()


def answer(question):
    [found] = answers([question])
    return found


def profile_of(capability):
    attributes = {"cudaDevAttrMultiProcessorCount": 1}
    gpu = {"name": "GPU", "compute_capability": str(capability / 10), "total_memory": 1 << 30, "attributes": attributes}
    return json.dumps({"schema": "cuwhy-profile/1", "gpus": [gpu]})


@functools.cache
def limits_of(capability):
    """By their names without cudaDevAttr."""
    [gpu] = json.loads(cuwhy("profile", "-", stdin=profile_of(capability)).stdout)["gpus"]
    return {name.removeprefix("cudaDevAttr"): value for name, value in gpu["attributes"].items()}


def tool(version, name, *arguments):
    return subprocess.run([toolkit(version) / "bin" / name, *arguments], capture_output=True, text=True)


@functools.cache
def capabilities_of(version):
    return sorted(int(name.removeprefix("sm_")) for name in tool(version, "nvcc", "--list-gpu-code").stdout.split())


def assemble(version, folder, written_for, built_for, *flags, directives=""):
    """Runs ptxas on an empty kernel, into folder/kernel.cubin."""
    ptx = {"11.8": "7.8", "12.4": "8.4", "13.0": "9.0"}[version]
    source = folder / "kernel.ptx"
    source.write_text(f".version {ptx}\n.target {written_for}\n.address_size 64\n.entry k() {directives} {{ ret; }}\n")
    return tool(version, "ptxas", *flags, "-arch", built_for, source, "-o", folder / "kernel.cubin")
