"""Faults with no GPU: a simulation takes the calls, and a stand-in for the driver ends the process at its wait."""

import functools
import json
import re
import struct
from dataclasses import dataclass
from pathlib import Path

from recording.archives import read_fixture
from support.disassembly import disassembled
from support.dumps import Lane, core_dump, loaded
from support.programs import ROOT, build, build_host, line_ending
from support.running import STAND_IN_DRIVER, checked_report, cuwhy

SOURCE = "test_programs/locate/faults.cu"
ILLEGAL_ADDRESS = 14


def line_of(mark):
    return line_ending(SOURCE, f"// {mark}")


@functools.cache
def recorded():
    return read_fixture(ROOT / "tests/fixtures/located/faults.tar.xz")


def dumping_driver():
    flags = ["-shared", "-fPIC", "-pthread", "-Wl,-soname,libcudadebugger.so.1"]
    return build_host("tests/locate/dumping_driver.cpp", *flags, name="libcudadebugger.so.1")


def in_simulation(*command):
    """cuwhy run arms no dump for a simulation that it knows of."""
    script = f'LD_PRELOAD="$LD_PRELOAD {STAND_IN_DRIVER}" CUWHY_SIMULATE=h100 CUWHY_KERNELS=none exec "$@"'
    return ["--", "sh", "-c", script, "sh", *command]


def scene(name):
    folder = dumping_driver().parent
    links = [
        f"-Xlinker=--wrap=cudaDeviceSynchronize,-rpath={folder}",
        f"-L{folder}",
        "-l:libcudadebugger.so.1",
        "-lcuda",
    ]
    return in_simulation(build(SOURCE, "13.0", *links), name)


def run_located(tmp_path, command, *options, **variables):
    result = cuwhy("run", "--locate", "--report", tmp_path / "report.json", *options, *command, **variables)
    result.reports = [checked_report((tmp_path / "report.json").read_text())]
    return result


@functools.cache
def kernel_code(kernel, *flags):
    """The loaded cubin, the kernel's mangled name, its address and its instructions."""
    cubin = build(SOURCE, "13.0", "-cubin", *flags)
    image, addresses = loaded(cubin.read_bytes())
    (symbol,) = (name for name in addresses if name.startswith(f"_Z{len(kernel)}{kernel}"))
    return image, symbol, addresses[symbol], disassembled(cubin)[f".text.{symbol}"]


@dataclass
class Ended:
    """What a process left, and dumps that go with it."""

    trace: Path

    def launch(self, kernel, number=-1):
        records = map(json.loads, self.trace.read_text().splitlines())
        pending = [record["pending"] for record in records if record["type"] == "pending"]
        return [each for each in pending if kernel in (each["kernel"] or "")][number]

    def words(self, kernel, number=-1):
        return [int(word, 16) for word in self.launch(kernel, number)["words"]]

    def locate(self, dump):
        self.trace.with_suffix(".core").write_bytes(dump)
        result = cuwhy("analyze", self.trace, "--dump", self.trace.with_suffix(".core"), "--format", "json")
        assert result.status == 0, result.stderr
        return checked_report(result.stdout)

    def fault(self, kernel, instruction, addresses, number=-1, **options):
        launch = self.launch(kernel, number)
        shape = (launch["grid"][0], launch["block"][0])
        (failure,) = self.locate(
            access_dump(kernel, shape, self.words(kernel, number), instruction, addresses, **options)
        )["failures"]
        return failure


def ended(tmp_path, command):
    cuwhy("run", "--keep-dumps", tmp_path / "kept", *(scene(command) if isinstance(command, str) else command))
    (trace,) = tmp_path.glob("kept/*/*.jsonl")
    return Ended(trace)


def parameters(words):
    return struct.pack(f"<{len(words)}Q", *words)


def access_dump(
    kernel, shape, words, instruction, addresses, exception=ILLEGAL_ADDRESS, past=1, flags=("-lineinfo",), **options
):
    """The last instruction of that name has faulted, and the threads in `addresses` stand `past` instructions on."""
    image, _, entry, code = kernel_code(kernel, *flags)
    at = max(offset for offset, each in code.items() if each.name.startswith(instruction))
    register = int(re.search(r"\[R(\d+)", code[at].operands)[1])
    lanes = [Lane(thread, entry + at + 16 * past, {register: address}) for thread, address in addresses.items()]
    return core_dump(image, entry, *shape, parameters(words), exception, entry + at, lanes, **options)


def explanation(failure):
    cause = failure["causes"][0]
    places = [f"{each['text']} @{(each['site'] or {}).get('line')}" for each in cause["evidence"]]
    return " ".join([cause["summary"], *places, cause["fix"]])
