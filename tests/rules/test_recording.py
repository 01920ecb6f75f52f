"""scripts/record, tried with shell scripts in the place of CUDA programs, and the fixtures that it kept."""

import json
import lzma
import re
import shutil
import subprocess
import sys

import pytest
from recording import archives, runner
from support.programs import ROOT
from support.running import LIBRARY, run

PROGRAM = """#!/bin/sh
echo "$SETTING" > "${CUWHY_TRACE%/*}/trace-$$.jsonl"
if [ "$1" = hangs ]; then exec sleep 600; fi
if [ "$2" = fixed ]; then echo result a.cu:1 cudaSuccess; else echo result a.cu:1 cudaErrorInvalidValue; fi
"""
NEEDS = {
    "first": ["SETTING=on"],
    "second": ["alone"],
    "hangs": [],
    "two_gpus": ["simulate=t4,t4"],
    "faults": ["kernels"],
    "dies": ["crashes"],
    "other_gpu": ['SETTING={"compute_capability":"8.6"}'],
}


@pytest.fixture
def record(tmp_path):
    """Runs the runner, and returns what it printed and its archive."""
    staged = tmp_path / "staged"
    staged.mkdir()
    (staged / "program").write_text(PROGRAM)
    (staged / "program").chmod(0o755)
    (staged / "libcuwhy.so").symlink_to(LIBRARY)
    examples = [{"name": name, "rule": "a.b", "needs": needs} for name, needs in NEEDS.items()]
    entry = {"kind": "examples", "family": "a", "toolkit": "13.0", "path": "program", "mistaken": "program"}
    (staged / "programs.json").write_text(json.dumps([entry | {"examples": examples}]))
    subprocess.run(["tar", "-C", staged, "-cJf", tmp_path / "programs.tar.xz", "."], check=True)
    shutil.copy(runner.__file__, tmp_path / "run")

    def recorded(*options):
        archive = tmp_path / "run.tar.xz"
        ran = run(sys.executable, "-I", tmp_path / "run", archive, "--work", tmp_path / "work", *options)
        assert ran.status == 0, ran.stderr
        return ran.stdout, archive

    return recorded


def test_the_runner_honours_needs(record):
    printed, archive = record("--only", "first|second|two")
    assert "4 processes ran, 0 not as expected" in printed
    with archives.unpacked(archive) as recording:
        traces = {path.parts[-3]: path.read_text() for path in recording.glob("examples/a/13.0/*/repair/trace-*")}
    assert traces == {"first": "on\n", "second": "\n"}


def test_at_the_deadline_it_writes_what_it_has(record):
    printed, archive = record("--only", "hangs|second", "--repairs", "none", "--deadline", "5")
    assert "hangs/mistake: ran out of time" in printed and "1 missed the deadline" in printed
    with archives.unpacked(archive) as recording:
        assert archives.exit_status(recording / "examples/a/13.0/hangs/mistake") is None


def test_keeping_replaces_only_what_was_run(record, tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "ROOT", tmp_path)
    monkeypatch.setattr(archives, "EXAMPLE_FIXTURES", tmp_path / "fixtures")
    fixture = tmp_path / "fixtures/a-13.0.tar.xz"
    archives.write_fixture(fixture, dict.fromkeys(["first/mistake/old", "first/repair/old", "gone/repair/old"], b""))
    with archives.unpacked(record("--only", "first", "--repairs", "none")[1]) as recording:
        assert len(list(archives.keep(recording, []))) == 1
    kept = archives.read_fixture(fixture)
    assert [name for name in kept if name.endswith("old")] == ["first/repair/old"]
    assert b"cudaErrorInvalidValue" in kept["first/mistake/stdout"]


def test_a_simulated_or_broken_run_is_not_kept(record):
    _, archive = record("--only", "first", "--simulate", "h100")
    kept = run(ROOT / "scripts/record", "keep", archive)
    assert kept.status == 2 and "simulated" in kept.stderr
    archive.write_bytes(archive.read_bytes()[:-40])
    kept = run(ROOT / "scripts/record", "keep", archive)
    assert kept.status == 2 and "not a whole archive" in kept.stderr


def test_a_run_on_another_gpu_is_not_kept(record):
    kept = run(ROOT / "scripts/record", "keep", record("--only", "other_gpu")[1])
    assert kept.status == 2 and "compute capability 8.6" in kept.stderr


def test_a_simulated_run_leaves_out_what_cannot_be_simulated(record):
    with archives.unpacked(record("--only", "first|faults|dies", "--simulate", "h100")[1]) as recording:
        ran = {"/".join(path.parts[-2:]) for path in recording.glob("examples/a/13.0/*/*")}
    assert ran == {"first/mistake", "first/repair", "dies/repair"}


def test_fixtures_are_real_runs_and_name_no_private_folder():
    fixtures = [*archives.EXAMPLE_FIXTURES.iterdir(), *archives.SAMPLE_FIXTURES.iterdir()]
    assert fixtures
    for fixture in fixtures:
        content = lzma.decompress(fixture.read_bytes())
        assert set(re.findall(rb'"mode": ?"(real|simulated)"', content)) == {b"real"}, fixture
        assert not re.search(rb'/home/|/root/|/\.cache/|"' + re.escape(bytes(ROOT)) + b"/", content), fixture
