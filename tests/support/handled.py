"""Programs whose failures may not count. To record them again, on a GPU that nothing else is using:

PYTHONPATH=tests python3 -m support.handled tests/fixtures/handled
"""

import lzma
import shutil
import sys
import tempfile
from pathlib import Path

from support.linking import loader, shared_runtime
from support.programs import ROOT, build, build_host
from support.running import LIBRARY, run

FIXTURES = ROOT / "tests/fixtures/handled"
RETRY = "allocate clear free allocate"
# The steps of test_programs/process/retries.cu, and how often the one failure happens.
HANDLED = {
    "once": (RETRY, 1),
    "after-a-wait": ("allocate clear wait free allocate", 1),
    "at-the-third-try": (f"allocate clear {RETRY}", 2),
    "again-and-again": (f"{RETRY} launch larger clear free larger launch {RETRY}", 3),
}
STANDING = {
    "no-retry": ("allocate clear free", 1),
    "error-left-pending": ("allocate free allocate", 1),
    "error-only-peeked-at": ("allocate peek free allocate", 1),
    "second-error-left-pending": ("allocate clear allocate free allocate", 2),
    "settles-for-less": ("allocate clear free half", 1),
    "other-work-between": ("allocate clear launch free allocate", 1),
    "another-threads-request": ("allocate clear free elsewhere", 1),
    "stands-before-a-retry": (f"allocate clear launch {RETRY}", 2),
    "stands-after-a-retry": (f"{RETRY} allocate clear allocate clear", 3),
}
SCENARIOS = HANDLED | STANDING
LATE_CALLERS = ["libc10_cuda.so", "libmine.so"]


def retrying_program():
    return build("test_programs/process/retries.cu")


def late_caller(name):
    runtime = shared_runtime("13.0")
    flags = ["-shared", "-fPIC", runtime, f"-Wl,-rpath,{runtime.parent}"]
    return build_host("test_programs/process/late_caller.cpp", *flags, name=name)


def record(into):
    with tempfile.TemporaryDirectory() as folder:
        program, loading = (shutil.copy(path, folder) for path in (retrying_program(), loader()))
        commands = {name: [program, *steps.split()] for name, (steps, _) in SCENARIOS.items()}
        commands |= {name: [loading, shutil.copy(late_caller(name), folder), "work"] for name in LATE_CALLERS}
        for name, command in commands.items():
            run(*command, cwd=folder, LD_PRELOAD=LIBRARY, CUWHY_TRACE=name + ".jsonl")
            (into / f"{name}.jsonl.xz").write_bytes(lzma.compress(Path(folder, name + ".jsonl").read_bytes()))


if __name__ == "__main__":
    record(Path(sys.argv[1]))
