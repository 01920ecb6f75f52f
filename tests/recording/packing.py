"""Builds the examples and generators, and packs them for a machine that has a GPU and no toolkit.

A program's source may have these lines:
    // FLAGS: -rdc=true                   more flags for nvcc
    // MISTAKE_FLAGS: -arch=sm_75         examples: used instead of -arch=sm_90 for the failing run
    // TARGETS: -arch=compute_90          used instead of -arch=sm_90
    // TOOLKITS: 11.8                     the only toolkits that build it
    // NEEDS: alone NAME=VALUE            generators: as an example's needs
    // SIMULATED: exactly                 generators: a simulation must give the calls and results of the real sample
"""

import json
import re
import shlex
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from support.programs import ROOT, TOOLKITS, build, toolkit
from support.running import STAND_IN_DRIVER

# Simulated runs are compared with the fixtures under the profile h100.
RECORDED_ARCH = "sm_90"


@dataclass(frozen=True)
class Program:
    kind: str  # "examples" or "differential"
    family: str
    toolkit: str
    arch: str = RECORDED_ARCH

    @property
    def source(self) -> Path:
        return Path("test_programs", self.kind, f"{self.family}.cu")

    def directive(self, name: str) -> list[str]:
        found = re.search(rf"^// {name}:(.*)$", (ROOT / self.source).read_text(), re.M)
        return shlex.split(found[1]) if found else []

    def built(self, mistaken: bool = False) -> Path:
        targets = (mistaken and self.directive("MISTAKE_FLAGS")) or self.directive("TARGETS") or [f"-arch={self.arch}"]
        # Stacks name CUDA's headers, and a recording must not say where this machine keeps them.
        neutral = f"-Xcompiler=-fdebug-prefix-map={toolkit(self.toolkit)}=/usr/local/cuda-{self.toolkit}"
        return build(self.source, self.toolkit, neutral, *self.directive("FLAGS"), targets=targets)


def all_programs(kind: str, arch: str = RECORDED_ARCH) -> list[Program]:
    sources = sorted((ROOT / "test_programs" / kind).glob("*.cu"))
    programs = [Program(kind, source.stem, version, arch) for source in sources for version in TOOLKITS]
    return [program for program in programs if program.toolkit in (program.directive("TOOLKITS") or TOOLKITS)]


def listed_examples(executable: Path) -> list[dict[str, Any]]:
    variables = {"LD_PRELOAD": str(STAND_IN_DRIVER)}  # a program may link libcuda
    listing = subprocess.run([executable, "--list"], env=variables, check=True, capture_output=True, text=True).stdout
    rows = [line.split("\t") for line in listing.splitlines()]
    return [
        {"name": name, "rule": rule, "mentions": mentions.split(), "needs": needs.split()}
        for name, rule, mentions, needs in rows
    ]


def stage(program: Program, folder: Path) -> dict[str, Any]:
    def copied(executable: Path, subfolder: str) -> str:
        path = Path(program.toolkit, subfolder, program.family)
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(executable, folder / path)
        return str(path)

    entry: dict[str, Any] = {"kind": program.kind, "family": program.family, "toolkit": program.toolkit}
    entry["path"] = copied(program.built(), program.kind)
    entry["links_driver"] = "-lcuda" in program.directive("FLAGS")
    if program.kind == "differential":
        return entry | {"needs": program.directive("NEEDS")}
    mistaken = copied(program.built(True), "mistaken") if program.directive("MISTAKE_FLAGS") else entry["path"]
    return entry | {"mistaken": mistaken, "examples": listed_examples(program.built())}


def pack(programs: list[Program], library: Path, destination: Path) -> None:
    destination.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(2) as pool:
        folder = Path(name)
        entries = list(pool.map(lambda program: stage(program, folder), programs))
        (folder / "programs.json").write_text(json.dumps(entries))
        subprocess.run(["strip", "-o", folder / "libcuwhy.so", library], check=True)
        shutil.copy(STAND_IN_DRIVER, folder / "cuwhy-driver.so")
        # The long dictionary keeps one copy of each toolkit's static runtime.
        tar = ["tar", "-C", name, "--sort=name", "-I", "xz --lzma2=preset=0,dict=16MiB,mf=hc4"]
        subprocess.run([*tar, "-cf", destination / "programs.tar.xz", "."], check=True)
    shutil.copy(Path(__file__).with_name("runner.py"), destination / "run")
    (destination / "run").chmod(0o755)
