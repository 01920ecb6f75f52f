"""Reads the archive that a GPU run wrote, and keeps its recordings as fixtures.

An archive holds recording.json and these folders, each with stdout, stderr, outcome.json and trace-PID.jsonl:
    examples/FAMILY/TOOLKIT/NAME/mistake, .../repair    also report-PID.json
    generated/FAMILY/TOOLKIT, samples/FAMILY/TOOLKIT
"""

import contextlib
import io
import itertools
import json
import lzma
import re
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from support.programs import ROOT

from recording.runner import FORMAT

EXAMPLE_FIXTURES = ROOT / "tests/fixtures/examples"
SAMPLE_FIXTURES = ROOT / "tests/fixtures/generated"
SAMPLE_ARGUMENTS = ROOT / "tests/fixtures/generator-arguments.json"
RECORDED_CAPABILITY = "9.0"

Files = dict[str, bytes]


class RecordingError(Exception):
    pass


@contextlib.contextmanager
def unpacked(archive: Path) -> Iterator[Path]:
    later_parts = itertools.takewhile(Path.exists, (Path(f"{archive}.{number}") for number in itertools.count(1)))
    packed = b"".join(part.read_bytes() for part in [archive, *later_parts])
    with tempfile.TemporaryDirectory() as folder:
        failed = subprocess.run(["tar", "-C", folder, "-xJ"], input=packed, capture_output=True).returncode
        if failed or not Path(folder, "recording.json").exists() or description(Path(folder)).get("format") != FORMAT:
            raise RecordingError(f"{archive} is not a whole archive of format {FORMAT}")
        yield Path(folder)


def description(recording: Path) -> dict[str, Any]:
    return dict(json.loads((recording / "recording.json").read_text()))


def read_fixture(path: Path) -> Files:
    with tarfile.open(path) as tar:
        return {member.name: file.read() for member in tar if (file := tar.extractfile(member))}


def write_fixture(path: Path, files: Files) -> None:
    """The same files give the same bytes, so keeping an archive twice changes nothing."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w:xz") as tar:
        for name, content in sorted(files.items()):
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))


def exit_status(folder: Path) -> int | None:
    """None for a process that was stopped."""
    status: int | None = json.loads((folder / "outcome.json").read_text())["status"]
    return status


def keep_examples(folder: Path, names: set[str], fixture: Path) -> str:
    """A run of only some examples replaces only those. Examples that are no longer in the program go."""
    runs = [run for run in folder.glob("*/*") if exit_status(run) is not None]
    renewed = tuple(f"{run.relative_to(folder)}/" for run in runs)
    earlier = read_fixture(fixture) if fixture.exists() else {}
    files = {
        name: data for name, data in earlier.items() if name.split("/")[0] in names and not name.startswith(renewed)
    }
    for path in (path for run in runs for path in run.iterdir() if path.name != "stderr"):
        files[str(path.relative_to(folder))] = path.read_bytes()
    write_fixture(fixture, files)
    return f"{fixture.relative_to(ROOT)}: {len(runs)} runs, {fixture.stat().st_size >> 10} KiB"


def sample_arguments() -> dict[str, str]:
    """The seed and count that make a sample's calls again, by its file's name."""
    return dict(json.loads(SAMPLE_ARGUMENTS.read_text())) if SAMPLE_ARGUMENTS.exists() else {}


def keep_sample(folder: Path, fixture: Path) -> str:
    outcome = json.loads((folder / "outcome.json").read_text())
    trace = folder / f"trace-{outcome['pid']}.jsonl"
    if exit_status(folder) != 0 or not trace.exists():
        return f"{fixture.relative_to(ROOT)}: not kept, because the generator did not finish"
    fixture.parent.mkdir(parents=True, exist_ok=True)
    fixture.write_bytes(lzma.compress(trace.read_bytes()))
    arguments = sample_arguments() | {fixture.name: " ".join(outcome["arguments"])}
    SAMPLE_ARGUMENTS.write_text(json.dumps(arguments, indent=2, sort_keys=True) + "\n")
    return f"{fixture.relative_to(ROOT)}: {fixture.stat().st_size >> 10} KiB"


def capabilities_in(recording: Path) -> set[str]:
    traces = (trace.read_text(errors="replace") for trace in recording.rglob("trace-*"))
    return {found for trace in traces for found in re.findall(r'"compute_capability": ?"([\d.]+)"', trace)}


def keep(recording: Path, families: list[str]) -> Iterator[str]:
    about = description(recording)
    if about["simulate"]:
        raise RecordingError("this run was simulated; fixtures come from a real GPU")
    if others := capabilities_in(recording) - {RECORDED_CAPABILITY}:
        raise RecordingError(
            f"this run was on compute capability {', '.join(sorted(others))}; fixtures come from "
            f"{RECORDED_CAPABILITY}, and `check` and `audit` take any"
        )
    for program in about["programs"]:
        family, toolkit = program["family"], program["toolkit"]
        folder = recording / ("examples" if program["kind"] == "examples" else "samples") / family / toolkit
        if not folder.exists() or (families and family not in families):
            continue
        if program["kind"] == "examples":
            names = {example["name"] for example in program["examples"]}
            yield keep_examples(folder, names, EXAMPLE_FIXTURES / f"{family}-{toolkit}.tar.xz")
        else:
            yield keep_sample(folder, SAMPLE_FIXTURES / f"{family}-{toolkit}.jsonl.xz")
