"""Records the faults of test_programs/locate on an sm_90 GPU.

real_gpu.py pack FOLDER               builds the programs, and puts them in FOLDER with cuwhy and a script
FOLDER/run ARCHIVE                    on the machine with the GPU
real_gpu.py keep ARCHIVE [NAME...]    stores the dumps, what their processes left, and each one's error when run bare
"""

import shutil
import struct
import subprocess
import sys
from pathlib import Path

from recording.archives import read_fixture, write_fixture
from support.dumps import IMAGE, ORIGINAL_IMAGE, SECTION
from support.programs import ROOT, nvcc, toolkit
from support.running import BUILD
from support.staged_faults import SOURCE

FIXTURE = ROOT / "tests/fixtures/located/faults.tar.xz"
# Dumps and stacks hold paths, and these say nothing about a machine.
NEUTRAL = Path("/tmp/cuwhy-faults")
SOME = "inlined called assert bad_bin bad_index"
BUILDS = {
    "13.0": ("13.0", "-arch=sm_90 -lineinfo", ""),
    "11.8": ("11.8", "-arch=sm_90 -lineinfo", SOME),
    "no-lines": ("13.0", "-arch=sm_90", SOME),
    "debug": ("13.0", "-arch=sm_90 -G", SOME),
    "from-ptx": ("13.0", "-arch=compute_75 -lineinfo", SOME),
    "linked": ("13.0", "-arch=sm_90 -lineinfo -rdc=true", SOME),
}
SCRIPT = """#!/bin/bash
archive=$(realpath "$1"); rm -rf {neutral}; cp -r "$(dirname "$0")" {neutral}; cd {neutral}; mkdir out; ulimit -c 0
one='o=out/$0-$1; cli/cuwhy run --timeout 20 --keep-dumps $o --report $o.json -- ./$0 $1 >$o.txt 2>&1'
one+='; timeout 20 ./$0 $1 >$o.bare 2>/dev/null'
xargs -P 8 -L 1 sh -c "$one; true" <jobs
tar -C out -c . | xz -T0 -3 >"$archive"
"""


def pack(folder):
    shutil.rmtree(NEUTRAL, ignore_errors=True)
    (NEUTRAL / SOURCE).parent.mkdir(parents=True)
    shutil.copy(ROOT / SOURCE, NEUTRAL / SOURCE)
    jobs = ""
    for part in ("cli/cuwhy", "interpose/libcuwhy.so"):
        (folder / part).parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["strip", "-o", folder / part, BUILD / part], check=True)
    for name, (version, flags, scenes) in BUILDS.items():
        headers = NEUTRAL / name / "cuda/include"
        headers.parent.mkdir(parents=True)
        headers.symlink_to(toolkit(version) / "include")
        command = [*nvcc(version), "-std=c++17", "-g", "-w", f"-I{headers}", *flags.split(), SOURCE, "-lcuda"]
        subprocess.run([*command, "-o", folder / name], cwd=NEUTRAL, check=True)
        listing = subprocess.run(
            [folder / name], env={"LD_PRELOAD": BUILD / "interpose/cuwhy-driver.so"}, capture_output=True, text=True
        )
        jobs += "".join(f"{name} {scene}\n" for scene in (scenes or listing.stdout).split())
    (folder / "jobs").write_text(jobs)
    (folder / "run").write_text(SCRIPT.format(neutral=NEUTRAL))
    (folder / "run").chmod(0o755)


def without_drivers_code(dump):
    """The driver loads cubins of its own, which are NVIDIA's."""
    dump = bytearray(dump)
    (table,) = struct.unpack_from("<Q", dump, 40)
    count = struct.unpack_from("<H", dump, 60)[0] or SECTION.unpack_from(dump, table)[5]
    for index in range(count):
        _, kind, _, _, start, size, *_ = SECTION.unpack_from(dump, table + SECTION.size * index)
        if kind in (IMAGE, ORIGINAL_IMAGE) and b"_Z4fillPfl" not in dump[start : start + size]:
            dump[start : start + size] = bytes(size)
    return bytes(dump)


def keep(archive, *names):
    """Where a wild address lands differs from run to run, so a recording can be renewed by itself."""
    files = {name: data for name, data in read_fixture(FIXTURE).items() if names and Path(name).stem not in names}
    for member, data in read_fixture(archive).items():
        path = Path(member)
        name = path.parts[0].removesuffix(".bare")
        if path.suffix in (".core", ".jsonl", ".bare") and (not names or name in names):
            files[name + path.suffix] = without_drivers_code(data) if path.suffix == ".core" else data
    write_fixture(FIXTURE, files)


if __name__ == "__main__":
    {"pack": pack, "keep": keep}[sys.argv[1]](Path(sys.argv[2]).resolve(), *sys.argv[3:])
