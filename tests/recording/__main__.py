"""Records the examples and generators on a real GPU, and judges the rules by the recordings.

scripts/record pack DIR [PROGRAM...]      here, with the toolkits
DIR/run ARCHIVE.tar.xz                    on the machine with the GPU; see DIR/run --help
scripts/record check ARCHIVE.tar.xz       here: whether each example gets its rule and its words
scripts/record audit ARCHIVE.tar.xz       here: where the rules and the runtime disagree
scripts/record keep ARCHIVE.tar.xz        here: store the recordings in tests/fixtures
"""

import argparse
import os
import re
import subprocess
import sys
from pathlib import Path

from support.programs import ROOT, TOOLKITS, MissingToolkit

from recording import archives, auditing, checking, packing
from recording.archives import RecordingError

BUILD = Path(os.environ.get("CUWHY_BUILD", ROOT / "build"))


def built(target: str) -> Path:
    if not (BUILD / target).exists():
        raise RecordingError(f"{BUILD / target} is missing: run ninja -C {BUILD} {target}")
    return BUILD / target


def selected(options: argparse.Namespace, family: str, toolkit: str) -> bool:
    return family in (options.families or [family]) and toolkit in options.toolkits.split(",")


def pack(options: argparse.Namespace) -> int:
    kinds = ["examples"] * (not options.no_examples) + ["differential"] * (not options.no_generators)
    programs = [each for kind in kinds for each in packing.all_programs(kind, options.arch)]
    known = ", ".join(sorted({each.family for each in programs}))
    programs = [each for each in programs if selected(options, each.family, each.toolkit)]
    missing = set(options.families) - {each.family for each in programs}
    if missing or not programs:
        wanted = ", ".join(sorted(missing)) or "any program"
        raise RecordingError(f"toolkits {options.toolkits} do not build {wanted}; test_programs has {known}")
    packing.pack(programs, built("interpose/libcuwhy.so"), options.path)
    size = (options.path / "programs.tar.xz").stat().st_size / (1 << 20)
    print(f"packed {len(programs)} programs in {size:.1f} MiB; on the GPU, run {options.path}/run ARCHIVE.tar.xz")
    return 0


def keep(options: argparse.Namespace) -> int:
    with archives.unpacked(options.path) as recording:
        for line in archives.keep(recording, options.families):
            print(line)
    return 0


def audit(options: argparse.Namespace) -> int:
    tool = built("tests/differential/audit")
    with archives.unpacked(options.path) as recording:
        found = auditing.generator_traces(recording, "generated") or auditing.generator_traces(recording, "samples")
        traces = {label: paths for label, paths in found.items() if selected(options, *label) and paths}
        if not traces:
            raise RecordingError(f"{options.path} holds no such generator's trace")
        if options.table:
            print(auditing.table({label: auditing.counts(tool, paths) for label, paths in traces.items()}))
            return 0
        worst = 0
        for label, paths in traces.items():
            print("====", *label, flush=True)
            shown = ["--samples", str(options.samples), *["--likely"] * options.likely]
            worst |= subprocess.run([tool, *shown, *paths]).returncode
            if archives.exit_status(paths[0].parent) != 0:
                print("the generator did not finish:", (paths[0].parent / "stderr").read_text(errors="replace")[-200:])
                worst = 1
        return 1 if worst else 0


def check(options: argparse.Namespace) -> int:
    command, checked, failed = built("cli/cuwhy"), 0, 0
    with archives.unpacked(options.path) as recording:
        for folder in sorted(recording.glob("examples/*/*/*/*")):
            family, toolkit, name, form = folder.parts[-4:]
            example = checking.examples_by_name().get((family, name))
            if not example or not selected(options, family, toolkit) or not re.search(options.only, name):
                continue
            run = checking.RecordedRun(folder)
            if options.show and form == "mistake":
                print("====", family, toolkit, name, flush=True)
                for trace in run.traces:
                    subprocess.run([command, "analyze", trace])
            problem = checking.problem(example, form, run.status, run.stdout, run.replayed(command))
            if problem:
                print(f"FAIL {family} {toolkit} {name} {form}: {problem}", flush=True)
            checked, failed = checked + 1, failed + bool(problem)
    print(f"{checked - failed} passed, {failed} failed")
    return 0 if checked and not failed else 1


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "scripts/record", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    parsers = {}
    for action, path, summary in [
        (pack, "DIR", "build the programs, and put them in DIR with the library and the runner"),
        (audit, "ARCHIVE", "set the rules' answers to the generated calls beside the runtime's"),
        (check, "ARCHIVE", "replay the examples, and check each against its declared rule and mentions"),
        (keep, "ARCHIVE", "store the examples' recordings and the generators' samples as fixtures"),
    ]:
        parsers[action] = commands.add_parser(action.__name__, help=summary, description=summary)
        parsers[action].set_defaults(action=action)
        parsers[action].add_argument("path", type=Path, metavar=path)
        parsers[action].add_argument(
            "families", nargs="*", metavar="PROGRAM", help="as `copies` for copies.cu; default: all"
        )
        if action is not keep:
            parsers[action].add_argument("--toolkits", default=",".join(TOOLKITS), help="default: %(default)s")
    parsers[pack].add_argument("--no-examples", action="store_true")
    parsers[pack].add_argument("--no-generators", action="store_true")
    parsers[pack].add_argument(
        "--arch", default=packing.RECORDED_ARCH, help="of the GPU; `keep` takes only runs on %(default)s"
    )
    parsers[audit].add_argument("--likely", action="store_true", help="also show the calls with only a likely cause")
    parsers[audit].add_argument("--samples", type=int, default=3, help="calls to show of each disagreement")
    parsers[audit].add_argument("--table", action="store_true", help="print only a Markdown table")
    parsers[check].add_argument("--only", default="", metavar="REGEX", help="only the examples whose names match")
    parsers[check].add_argument("--show", action="store_true", help="also print each explanation")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    try:
        return int(options.action(options))
    except (RecordingError, MissingToolkit, OSError, AssertionError, subprocess.CalledProcessError) as problem:
        print(f"record: {problem}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
