"""Runs one program bare, traced or simulated, and says what was not as it should be."""

import json
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from support.programs import ROOT

LONGEST_RUN_SECONDS = 1800
OWN_VERDICT = re.compile(r"\b(?:pass(?:ed)?|fail(?:ed|ure)?|ok|errors?|success|waiv\w+)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Program:
    group: str
    name: str
    command: list[str]
    folder: Path = ROOT
    on_gpu: str = "clean"  # the result that is expected of each way to run it; this one is a pattern
    simulated: str | None = None
    prints_timings: bool = False
    alone: bool = False  # it takes most of the GPU's memory, or a name that another build of it takes too
    gpus: str = "h100"  # to simulate


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str
    report: dict[str, Any] = field(default_factory=dict)

    @property
    def result(self) -> str:
        """The rules of the failures and findings that count, or else the verdict."""
        if not self.report:
            return "no report"
        failures = self.report["failures"] + self.report["findings"]
        counted = [failure for failure in failures if not failure["suppressed"]]
        names = [failure["causes"][0]["rule"] if failure["causes"] else failure["error"]["name"] for failure in counted]
        if not names and self.report["gaps"]:
            names = [f"inconclusive: {self.report['gaps'][0]['kind']}"]
        handled = ["handled"] if len(counted) < len(failures) else []
        return ", ".join([*dict.fromkeys(names or [self.report["verdict"]]), *handled])


def bare(program: Program, prefix: list[str] | None = None) -> Outcome:
    command = ["timeout", str(LONGEST_RUN_SECONDS), *(prefix or []), *program.command]
    done = subprocess.run(command, cwd=program.folder, capture_output=True, errors="replace", stdin=subprocess.DEVNULL)
    return Outcome(done.returncode if done.returncode >= 0 else 128 - done.returncode, done.stdout, done.stderr)


def traced(program: Program, build: Path, *options: str) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "report.json"
        outcome = bare(program, [os.fspath(build / "cli/cuwhy"), "run", "--report", str(path), *options, "--"])
        if path.exists():
            outcome.report = json.loads(path.read_text())
            outcome.status = outcome.report["runs"][0]["program_status"]
    return outcome


def on_gpu(program: Program, build: Path) -> tuple[Outcome, list[str]]:
    plain, outcome = bare(program), traced(program, build)
    faults = (
        [f"expected {program.on_gpu}"] if not re.fullmatch(program.on_gpu, outcome.result.partition(":")[0]) else []
    )
    if plain.status != outcome.status:
        faults.append(f"status {plain.status} bare and {outcome.status} traced")
    said = [
        " ".join(OWN_VERDICT.findall(run.stdout)) if program.prints_timings else run.stdout for run in (plain, outcome)
    ]
    if said[0] != said[1]:
        faults.append(f"it says {said[0][-200:]!r} bare and {said[1][-200:]!r} traced")
    # Two runs that both stopped at an import would also be alike.
    if not program.prints_timings and (plain.status != 0 or not plain.stdout):
        faults.append(f"it does not run bare: {plain.stderr[-200:]!r}")
    return outcome, faults


def simulated(program: Program, build: Path) -> tuple[Outcome, list[str]]:
    outcome = traced(program, build, "--simulate", program.gpus, "--kernels", "all")
    faults = [f"expected {program.simulated}"] if outcome.result.partition(":")[0] != program.simulated else []
    if outcome.status > 128 and outcome.status != 255:
        faults.append(f"it died of signal {outcome.status - 128}")
    elif outcome.status != 0 and program.simulated in ("clean", "kernel.unwritten-memory"):
        faults.append(f"its own check gave status {outcome.status}")
    return outcome, faults
