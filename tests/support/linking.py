"""Links one CUDA object in the many ways that a runtime gets into a process. Linking is far cheaper than nvcc."""

import re
import subprocess

from support.programs import build, build_host, cached, toolkit

FOLDER = "test_programs/binding"
OLD_RUNTIMES = ["9.2", "10.0", "10.2", "11.0"]


def version_number(version):
    major, minor = map(int, version.split("."))
    return major * 1000 + minor * 10


def shared_runtime(version):
    return toolkit(version) / ("lib" if version in OLD_RUNTIMES else "lib64") / "libcudart.so"


def work_object(version, *flags):
    return build(f"{FOLDER}/work.cu", "11.8" if version in OLD_RUNTIMES else version, "-c", "-Xcompiler=-fPIC", *flags)


def link(name, version, linkage, *inputs):
    if linkage == "shared":
        runtime = [shared_runtime(version), f"-Wl,-rpath,{shared_runtime(version).parent}"]
    else:
        runtime = [toolkit(version) / "lib64/libcudart_static.a", "-ldl", "-lrt", "-pthread"]
    sources = [part for part in inputs if str(part).endswith(".cpp")]
    return cached(name, sources, ["g++", *map(str, [*inputs, *runtime])])


def program(version, linkage="static", *flags):
    return link("work", version, linkage, f"{FOLDER}/main.cpp", work_object(version), *flags)


def plugin(version, linkage="static", *flags):
    return link("libwork.so", version, linkage, "-shared", work_object(version), *flags)


def loader(*flags):
    return build_host(f"{FOLDER}/loader.cpp", "-ldl", *flags)


def runtime_symbols(binary, *options):
    """The runtime's functions and their addresses, according to nm."""
    listing = subprocess.run(["nm", "--defined-only", *options, binary], capture_output=True, text=True, check=True)
    found = re.findall(r"^(\w+) [tT] ((?:__)?cuda[A-Z]\w*)(?:@.*)?$", listing.stdout, re.MULTILINE)
    return {name: int(address, 16) for address, name in found}
