"""Failures that do not count, such as a caching allocator's retry. Anything short of one still does."""

import json
import lzma
import random
import re
import signal

import pytest
from support.handled import FIXTURES, HANDLED, RETRY, SCENARIOS, retrying_program
from support.player import shown
from support.running import checked_report, cuwhy, traced


def retries(steps, **variables):
    return traced(retrying_program(), *steps.split(), CUWHY_SIMULATE="h100", **variables)


def analyzed(trace):
    return checked_report(cuwhy("analyze", trace, "--format", "json").stdout)


def check(report, name):
    (failure,) = report["failures"]
    assert (failure["causes"][0]["rule"], failure["count"]) == ("memory.exhausted", SCENARIOS[name][1])
    assert (failure["suppressed"], "handled" in failure) == (name in HANDLED, name in HANDLED)
    assert report["verdict"] == ("clean" if name in HANDLED else "failed")


def recorded(name, folder):
    (folder / "trace").write_bytes(lzma.decompress((FIXTURES / f"{name}.jsonl.xz").read_bytes()))
    report = analyzed(folder / "trace")
    assert report["mode"] == "real"
    return report


@pytest.mark.parametrize("name", SCENARIOS)
def test_recorded_on_a_real_gpu(name, tmp_path):
    check(recorded(name, tmp_path), name)


@pytest.mark.parametrize("library, verdict", [("libc10_cuda.so", "clean"), ("libmine.so", "failed")])
def test_only_pytorchs_own_calls_may_come_after_the_runtime_has_gone(library, verdict, tmp_path):
    report = recorded(library, tmp_path)
    assert [failure["error"]["name"] for failure in report["failures"]] == ["cudaErrorCudartUnloading"]
    assert report["verdict"] == verdict


@pytest.mark.parametrize("name", SCENARIOS)
def test_simulated(name, tmp_path):
    result = retries(SCENARIOS[name][0], CUWHY_ERROR_EXITCODE=9, CUWHY_TRACE=tmp_path / "trace")
    check(result.report, name)
    assert result.status == (0 if name in HANDLED else 9)
    assert analyzed(tmp_path / "trace") == result.report


def test_another_buffer_of_the_same_size_is_no_retry():
    assert retries("allocate clear free another").report["verdict"] == "failed"


def said(result):
    return re.findall(r"cudaMalloc failed|does not count|^MARK$", result.stderr, re.MULTILINE)


def test_only_the_first_retry_is_announced():
    assert said(retries(HANDLED["again-and-again"][0])) == ["cudaMalloc failed", "does not count"]


@pytest.mark.parametrize("giving_up", ["larger MARK", "launch MARK", "half MARK", "abort", ""])
def test_the_refusal_that_stands_is_explained_with_its_own_values(giving_up):
    result = retries(f"{RETRY} larger clear MARK {giving_up}")
    assert said(result)[2:4] == ["MARK", "cudaMalloc failed"]
    first, second = map(int, re.findall(r"size=(\d+)", result.stderr))
    assert result.failures[0]["arguments"]["size"] == second == first + (2 << 20)


def test_a_process_that_dies_while_it_is_expected_to_retry_has_failed():
    result = retries(f"{RETRY} allocate clear abort")
    assert (result.status, result.report["verdict"]) == (-signal.SIGABRT, "failed")


def test_the_default_report_does_not_stay_failed(tmp_path):
    retries(RETRY, cwd=tmp_path, CUWHY_REPORT=None)
    (report,) = (json.loads(path.read_text()) for path in tmp_path.iterdir())
    assert (report["verdict"], report["complete"]) == ("clean", True)


def test_a_retry_needs_no_suppression_and_outlives_a_file_of_others(tmp_path):
    (tmp_path / "known").write_text("version = 1\n[other]\ncall = cudaFree\n")
    command = [retrying_program(), *RETRY.split()]
    options = ["--simulate", "h100", "--suppress", tmp_path / "known", "--report", tmp_path / "report"]
    result = cuwhy("run", *options, "--", *command)
    assert result.status == 0
    assert "(1 handled by the program)" in result.stderr
    assert "cudaMalloc" not in cuwhy("suppress", tmp_path / "report").stdout


@pytest.mark.parametrize(
    "name, level, label", [("once", "note", 'skipped message="handled: '), ("no-retry", "error", "<failure ")]
)
def test_ci_formats_raise_no_alarm_for_a_retry(name, level, label, tmp_path):
    report = recorded(name, tmp_path)
    assert json.loads(shown(report, "sarif"))["runs"][0]["results"][0]["level"] == level
    assert label in shown(report, "junit")


def test_an_injected_error_counts_though_it_is_retried():
    assert retries(f"free {RETRY}", CUWHY_INJECT="cudaMalloc:2=cudaErrorMemoryAllocation").report["verdict"] == "failed"


@pytest.mark.parametrize("seed", range(12))
def test_retries_hide_no_refusal_and_add_no_failure(seed):
    chance = random.Random(seed)
    pieces = [chance.choice([RETRY, "larger clear free larger", "launch", "wait"]) for _ in range(60)]
    refusals = sum("clear" in piece for piece in pieces)
    stands = seed % 2 == 1
    if stands:
        pieces.insert(chance.randrange(len(pieces)), "allocate clear launch")
    report = retries(" ".join(pieces)).report
    assert [failure["count"] for failure in report["failures"]] == [refusals + stands]
    assert report["verdict"] == ("failed" if stands else "clean")
