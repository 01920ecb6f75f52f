"""What the simulation is compared with: the output of two programs on a real GPU of compute capability 9.0.

    PYTHONPATH=tests python3 tests/simulation/real_gpu.py FOLDER

fills FOLDER with the programs and a script. On the machine with the GPU, `FOLDER/run OUTPUT` then writes the files of
tests/fixtures/simulation/recorded into OUTPUT.
"""

import shutil
import sys
from pathlib import Path

from support.programs import ROOT, TOOLKITS, build, build_host, toolkit
from support.running import COMMAND

RECORDED = ROOT / "tests/fixtures/simulation/recorded"
RUNTIMES = ["9.2", "10.0", "10.2", "11.0", *TOOLKITS]
PARTS = ["healthy", "mistakes", "processes"]

SCRIPT = f"""#!/bin/sh
here=$(dirname "$0")
mkdir -p "$1"
"$here/cuwhy" profile > "$1/profile.json"
for version in {" ".join(RUNTIMES)}; do
  "$here/structures" "$here/libcudart-$version.so" > "$1/structures-$version.txt"
done
for version in {" ".join(TOOLKITS)}; do
  for part in {" ".join(PARTS)}; do "$here/behaviour-$version" "$part" > "$1/$part-$version.txt"; done
done
"""


def behaviour(version):
    return build("test_programs/simulation/behaviour.cu", version, "-Xcompiler=-pthread")


def structures():
    return build_host("test_programs/simulation/structures.cpp", "-ldl")


def runtime_library(version):
    return next(toolkit(version).glob("lib*/libcudart.so"))


def pack(folder):
    folder.mkdir(parents=True, exist_ok=True)
    files = {"cuwhy": COMMAND, "structures": structures()}
    files |= {f"behaviour-{version}": behaviour(version) for version in TOOLKITS}
    files |= {f"libcudart-{version}.so": runtime_library(version) for version in RUNTIMES}
    for name, path in files.items():
        shutil.copy(path, folder / name)
    (folder / "run").write_text(SCRIPT)
    (folder / "run").chmod(0o755)


if __name__ == "__main__":
    pack(Path(sys.argv[1]))
