#!/usr/bin/env python3
"""Runs packed examples and generators under the library, and writes what they did into one archive.

`scripts/record pack` copies this file beside the programs as `run`. It uses the standard library alone, so the
machine with the GPU needs only python3, tar and xz.
"""

import argparse
import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

FORMAT = "cuwhy-recording/1"
LARGEST_PART = 15 << 20
SAMPLE_SEED_OFFSET = 1_000_003
# Starting CUDA is most of a run. On an H200, 16 jobs start 13 processes a second with this and 5 without.
QUICK_START = {"CUDA_DEVICE_MAX_CONNECTIONS": "1"}
# On a GPU, an example with one of these needs has these libraries.
NEEDS_LIBRARIES = {"library=stand-in", "library=gpu"}
LIBRARIES = "libcublas.so.13 libcufft.so.12 libcusolver.so.12"


@dataclass
class Job:
    folder: Path  # inside the archive
    command: list[str]
    variables: dict[str, str]
    timeout: float
    alone: bool = False
    expects_error: bool | None = None
    outcome: dict[str, Any] = field(default_factory=dict)


def variables_in(needs: list[str]) -> dict[str, str]:
    return dict(need.split("=", 1) for need in needs if re.match(r"[A-Z][A-Z0-9_]*=", need))


def runs_on_real_gpu(needs: list[str]) -> bool:
    return not any(need.startswith(("simulate=", "driver=", "library=")) for need in set(needs) - NEEDS_LIBRARIES)


def simulated_forms(needs: list[str]) -> list[str]:
    """The forms of an example that a simulation can run."""
    if {"kernels", "unproven"} & set(needs) or any(need.startswith(("driver=", "library=")) for need in needs):
        return []
    return ["repair"] if "crashes" in needs else ["mistake", "repair"]


def example_jobs(program: dict[str, Any], options: argparse.Namespace) -> list[Job]:
    jobs = []
    for example in program["examples"]:
        name, needs = example["name"], example["needs"]
        if not runs_on_real_gpu(needs) or not re.search(options.only, name):
            continue
        folder = Path("examples", program["family"], program["toolkit"], name)
        preloaded = {"LD_PRELOAD": f"./libcuwhy.so {LIBRARIES}"} if NEEDS_LIBRARIES & set(needs) else {}
        common = (variables_in(needs) | preloaded, options.timeout, "alone" in needs)
        fails = "silent" not in needs if example["rule"] else None
        jobs.append(Job(folder / "mistake", [program["mistaken"], name], *common, fails))
        if program["toolkit"] in options.repairs.split(","):
            jobs.append(Job(folder / "repair", [program["path"], name, "fixed"], *common, False))
    if options.simulate:
        needs_of = {example["name"]: example["needs"] for example in program["examples"]}
        return [job for job in jobs if job.folder.name in simulated_forms(needs_of[job.folder.parent.name])]
    return jobs


def generator_jobs(program: dict[str, Any], options: argparse.Namespace) -> list[Job]:
    variables = {"CUWHY_AUDIT": "1", "CUWHY_LOG": "off", "CUWHY_TRACE_LIMIT": "none", **variables_in(program["needs"])}
    runs = [("generated", options.seed, options.count), ("samples", options.seed + SAMPLE_SEED_OFFSET, options.sample)]
    return [
        Job(
            Path(kind, program["family"], program["toolkit"]),
            [program["path"], str(seed), str(count)],
            variables,
            options.deadline,
            "alone" in program["needs"],
        )
        for kind, seed, count in runs
        if count
    ]


def plan(programs: list[dict[str, Any]], options: argparse.Namespace) -> list[Job]:
    """Generators come first because they take longest."""
    unknown = set(options.families) - {program["family"] for program in programs}
    if unknown:
        sys.exit(f"run: no packed program is called {', '.join(sorted(unknown))}")
    jobs = []
    for program in sorted(programs, key=lambda program: bool(program["kind"] != "differential")):
        if options.families and program["family"] not in options.families:
            continue
        if options.toolkits and program["toolkit"] not in options.toolkits.split(","):
            continue
        own = []
        if program["kind"] == "differential" and not options.no_generators:
            own = generator_jobs(program, options)
        if program["kind"] == "examples" and not options.no_examples:
            own = example_jobs(program, options)
        for job in own if options.simulate and program.get("links_driver") else []:
            job.variables = job.variables | {"LD_PRELOAD": "./libcuwhy.so ./cuwhy-driver.so"}
        jobs += own
    return jobs


def execute(job: Job, work: Path, common: dict[str, str], deadline: float) -> None:
    started = time.monotonic()
    if started >= deadline:
        return
    folder = work / "out" / job.folder
    folder.mkdir(parents=True)
    reports = work if "CUWHY_AUDIT" in job.variables else folder  # nothing reads a generator's
    outputs = {"CUWHY_TRACE": f"{folder}/trace-%p.jsonl", "CUWHY_REPORT": f"{reports}/report-%p.json"}
    with open(folder / "stdout", "wb") as stdout, open(folder / "stderr", "wb") as stderr:
        process = subprocess.Popen(
            [str(work / job.command[0]), *job.command[1:]],
            env=common | outputs | job.variables,
            cwd=work,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
    status: int | None = None
    with contextlib.suppress(subprocess.TimeoutExpired):
        status = process.wait(min(job.timeout, deadline - started))
    if status is None:
        os.killpg(process.pid, signal.SIGKILL)
    job.outcome = {"arguments": job.command[1:], "pid": process.pid, "status": status}
    (folder / "outcome.json").write_text(json.dumps(job.outcome))
    job.outcome["seconds"] = time.monotonic() - started


def complaint(job: Job, work: Path) -> str | None:
    folder = work / "out" / job.folder
    if job.outcome["status"] is None:
        return "ran out of time"
    stdout, stderr = ((folder / name).read_text(errors="replace").strip() for name in ("stdout", "stderr"))
    if job.outcome["status"]:
        return f"exit status {job.outcome['status']}: {(stdout or stderr)[-100:]!r}"
    if not any(folder.glob("trace-*")):
        return "wrote no trace"
    results = re.findall(r"^result \S+ (\S+)$", stdout, re.M) or ["no result"]
    if job.expects_error is not None and job.expects_error == (results[-1] == "cudaSuccess"):
        return f"saw {results[-1]}"
    return None


def summarize(jobs: list[Job], work: Path) -> None:
    ran = [job for job in jobs if job.outcome]
    complaints = [f"{job.folder}: {text}" for job in ran if (text := complaint(job, work))]
    for line in complaints[:60]:
        print(line)
    slowest = sorted(ran, key=lambda job: -float(job.outcome["seconds"]))[:6]
    print("slowest:", ", ".join(f"{job.folder} {job.outcome['seconds']:.1f} s" for job in slowest))
    print(f"{len(ran)} processes ran, {len(complaints)} not as expected; {len(jobs) - len(ran)} missed the deadline")


def write_archive(work: Path, output: Path) -> None:
    """An archive over LARGEST_PART goes on in OUTPUT.1, OUTPUT.2 and so on."""
    tar = ["tar", "-C", str(work / "out"), "--sort=name", "-I", "xz -T0 -2 --block-size=4MiB", "-cf", "-", "."]
    packed = subprocess.run(tar, check=True, stdout=subprocess.PIPE).stdout
    for stale in output.parent.glob(f"{output.name}.[0-9]*"):
        stale.unlink()
    for number, start in enumerate(range(0, len(packed), LARGEST_PART)):
        Path(f"{output}.{number}" if number else output).write_bytes(packed[start : start + LARGEST_PART])
    print(f"wrote {output}: {len(packed) / (1 << 20):.1f} MiB")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("output", type=Path, help="the .tar.xz to write")
    parser.add_argument("families", nargs="*", help="names of programs; none means all that were packed")
    parser.add_argument("--toolkits", default="", metavar="11.8,13.0", help="only these")
    parser.add_argument("--no-examples", action="store_true")
    parser.add_argument("--no-generators", action="store_true")
    parser.add_argument("--only", default="", metavar="REGEX", help="only the examples whose names match")
    parser.add_argument("--repairs", default="11.8,12.4,13.0", help="toolkits whose repaired forms run, or 'none'")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=4000, help="calls for each generator and toolkit; 0 for no run")
    parser.add_argument("--sample", type=int, default=500, help="calls in the short run that `keep` stores; 0 for none")
    parser.add_argument("--jobs", type=int, default=min(16, os.cpu_count() or 1))
    parser.add_argument("--timeout", type=float, default=15, help="seconds for one example")
    parser.add_argument("--deadline", type=float, default=300, help="seconds after which it writes what it has")
    parser.add_argument("--simulate", metavar="GPU", help="try the programs with no GPU; `keep` refuses the result")
    parser.add_argument("--work", type=Path, default=Path("/tmp/cuwhy-recording"), help="a folder to make and remove")
    return parser.parse_intermixed_args()


def record(options: argparse.Namespace, work: Path) -> None:
    started = time.monotonic()
    subprocess.run(["tar", "-C", work, "-xJf", Path(__file__).with_name("programs.tar.xz")], check=True)
    programs = json.loads((work / "programs.json").read_text())
    jobs = plan(programs, options)
    if not jobs:
        sys.exit("run: these options select no packed example or generator")
    (work / "out").mkdir()
    about = {"format": FORMAT, "seed": options.seed, "simulate": options.simulate, "programs": programs}
    (work / "out/recording.json").write_text(json.dumps(about))

    common = {name: value for name, value in os.environ.items() if not name.startswith("CUWHY_")}
    common |= QUICK_START | {"LD_PRELOAD": str(work / "libcuwhy.so")}
    if options.simulate:
        common["CUWHY_SIMULATE"] = options.simulate
    deadline = started + options.deadline
    for alone in (False, True):
        with ThreadPoolExecutor(1 if alone else options.jobs) as pool:
            for future in [pool.submit(execute, job, work, common, deadline) for job in jobs if job.alone == alone]:
                future.result()
    ran = time.monotonic()
    write_archive(work, options.output)
    summarize(jobs, work)
    print(f"{ran - started:.1f} s to run, {time.monotonic() - ran:.1f} s to compress")


def main() -> None:
    options = parse_options()
    if not options.output.parent.is_dir():
        sys.exit(f"run: {options.output.parent} is no folder")
    # Traces hold the programs' paths, so they run from a folder whose name says nothing about this machine.
    work = options.work.resolve()
    if work.exists():
        work = work.with_name(f"{work.name}-{os.getpid()}")
    work.mkdir(parents=True)
    try:
        record(options, work)
    finally:
        shutil.rmtree(work)


if __name__ == "__main__":
    main()
