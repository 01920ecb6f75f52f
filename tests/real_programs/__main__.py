"""Runs programs that were not written for cuwhy, and prints the results as one table. Exits 1 if one is unexpected.

build   downloads and builds NVIDIA's samples; --samples can then be copied to a machine with a GPU
run     runs the samples, PyTorch, CuPy and JAX on the GPU, bare and traced, and the samples on a simulated H100
"""

import argparse
import os
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.programs import ROOT

from real_programs import frameworks, running, samples
from real_programs.running import Program

MOST_NAMES_LISTED = 12


def examine(program: Program, options: argparse.Namespace) -> tuple[list[str], bool]:
    """Its cells of the table, and whether all was as expected."""
    ways = {
        "gpu": None if options.no_gpu else running.on_gpu,
        "simulated": running.simulated if program.simulated and not options.no_simulation else None,
    }
    cells, expected = [], True
    for way, run in ways.items():
        if not run:
            cells.append("")
            continue
        outcome, faults = run(program, options.build.resolve())
        cells.append(outcome.result + "".join(f" **{fault}**" for fault in faults))
        expected = expected and not faults
        print(f"{program.group}: {program.name}, {way}: {cells[-1]} (status {outcome.status})", file=sys.stderr)
        if options.logs:
            (options.logs / f"{program.group} {program.name} {way}.txt").write_text(outcome.stdout + outcome.stderr)
    return cells, expected


def table(results: list[tuple[Program, list[str]]]) -> str:
    alike = defaultdict(list)
    for program, cells in results:
        alike[(program.group, *cells)].append(program.name)
    lines = ["| Programs | On the GPU | Simulated |", "|---|---|---|"]
    for (group, *cells), names in sorted(alike.items(), key=lambda row: row[0][0]):
        listed = (
            ", ".join(f"`{name}`" for name in names) if len(names) <= MOST_NAMES_LISTED else f"{len(names)} of them"
        )
        lines.append(f"| {group}: {listed} | {' | '.join(cells)} |")
    return "\n".join(lines)


def run_all(options: argparse.Namespace) -> int:
    programs = [] if options.no_gpu else frameworks.programs()
    programs += samples.programs(options.samples.resolve())
    programs = [each for each in programs if not options.only or {each.name, each.group} & set(options.only)]
    if not programs:
        sys.exit(f"real-programs: no program or group is called {' or '.join(options.only)}")
    if missing := [each.folder for each in programs if not each.folder.exists()]:
        sys.exit(f"real-programs: {missing[0]} is missing; run scripts/real-programs build")
    if options.logs:
        options.logs.mkdir(parents=True, exist_ok=True)
    together, alone = ([each for each in programs if each.alone == alone] for alone in (False, True))
    with ThreadPoolExecutor(options.jobs) as pool:
        examined = list(pool.map(lambda program: examine(program, options), together))
    examined += [examine(program, options) for program in alone]
    print(table([(program, cells) for program, (cells, _) in zip(together + alone, examined, strict=True)]))
    return 0 if all(expected for _, expected in examined) else 1


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="real-programs", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("step", choices=["build", "run"])
    parser.add_argument("--samples", type=Path, default=ROOT / "build/samples", metavar="FOLDER")
    parser.add_argument("--build", type=Path, default=ROOT / "build", metavar="FOLDER", help="cuwhy's build")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--no-gpu", action="store_true", help="only simulate")
    parser.add_argument("--no-simulation", action="store_true", help="only use the GPU")
    parser.add_argument("--only", action="append", metavar="NAME", help="a program, or a group such as PyTorch")
    parser.add_argument("--logs", type=Path, metavar="FOLDER", help="keep each traced run's output here")
    options = parser.parse_args()
    if options.step == "run":
        return run_all(options)
    samples.build(options.samples.resolve(), options.jobs)
    return 0


sys.exit(main())
