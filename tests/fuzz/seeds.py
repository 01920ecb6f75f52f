"""seeds.py FOLDER: writes valid input for each reader into FOLDER/READER/, for libFuzzer to start from."""

import shutil
import subprocess
import sys
from pathlib import Path

from support.linking import FOLDER, program, work_object
from support.programs import ROOT, build
from support.running import LIBRARY, cuwhy, run
from support.staged_faults import access_dump

READERS = ["dump", "elf", "fat-binary", "image", "profile", "ptx", "report", "suppressions", "trace"]


def write_binaries(corpus):
    for version, flags in [("11.8", []), ("13.0", ["-Xfatbin=-compress-all"])]:
        fat_binary = build(f"{FOLDER}/resources.cu", version, "-fatbin", *flags, debug=False)
        shutil.copy(fat_binary, corpus / "fat-binary" / version)
        subprocess.run(["strip", "-g", "-o", corpus / "elf" / f"{version}.o", work_object(version)], check=True)
    shutil.copy(program("11.8", "static", "-s"), corpus / "elf/stripped")
    shutil.copy(program("13.0", "shared"), corpus / "elf/shared")


def write_ptx(corpus):
    for name in ("language", "limits"):
        shutil.copy(build(f"test_programs/kernels/{name}.cu", "13.0", "-ptx", "-lineinfo", debug=False), corpus / "ptx")


def write_images(corpus):
    for form in ("ptx", "cubin", "fatbin"):
        shutil.copy(build("test_programs/driver/kernels.cu", "13.0", f"-{form}", debug=False), corpus / "image" / form)


def write_dumps(corpus):
    addresses = {thread: (1 << 40) + 4000 + 4 * thread for thread in range(4)}
    for kernel, instruction in [("fill", "STG"), ("mark", "STG"), ("count", "RED"), ("stage", "STS")]:
        (corpus / "dump" / kernel).write_bytes(access_dump(kernel, (1, 32), [1 << 40] * 4, instruction, addresses))


def write_runs(corpus):
    for version, gpu in [("11.8", "h100"), ("11.8", "t4"), ("13.0", "h100")]:
        name = f"{version}-{gpu}"
        report, trace = corpus / "report" / name, corpus / "trace" / name
        run(program(version), LD_PRELOAD=LIBRARY, CUWHY_SIMULATE=gpu, CUWHY_REPORT=report, CUWHY_TRACE=trace)
        (corpus / "suppressions" / name).write_text(cuwhy("suppress", report).stdout)
    examples = build("test_programs/examples/driver_api.cu", "13.0", "-lcuda")
    for name in ("mangled_name", "access_never_set", "context_destroyed_elsewhere", "memory_type_left_out"):
        cuwhy("run", "--simulate", "h100", "--trace", corpus / "trace" / name, "--", examples, name)


def write_profiles(corpus):
    texts = sorted((ROOT / "tests/fixtures/simulation").glob("device-query-*.txt"))
    for text in texts:
        shutil.copy(text, corpus / "profile")
        (corpus / "profile" / f"{text.stem}.json").write_text(cuwhy("profile", text).stdout)


def main():
    corpus = Path(sys.argv[1]).resolve()
    for reader in READERS:
        (corpus / reader).mkdir(parents=True)
    write_binaries(corpus)
    write_ptx(corpus)
    write_images(corpus)
    write_dumps(corpus)
    write_runs(corpus)
    write_profiles(corpus)
    for reader in READERS:
        if not any(seed.stat().st_size for seed in (corpus / reader).iterdir()):
            sys.exit(f"seeds: there is no seed for the {reader} reader")


if __name__ == "__main__":
    main()
