"""The rules against samples of generated calls that a real GPU answered."""

import itertools
import json
import lzma
from collections import Counter

import pytest
from recording import auditing
from recording.archives import SAMPLE_FIXTURES
from recording.packing import all_programs
from support.running import BUILD, run

AUDIT = BUILD / "tests/differential/audit"
GENERATORS = all_programs("differential")
SUCCESS = {"name": "cudaSuccess", "code": 0}
OTHER_ERROR = {"name": "cudaErrorProfilerDisabled", "code": 5}


def sample(family, toolkit):
    path = SAMPLE_FIXTURES / f"{family}-{toolkit}.jsonl.xz"
    assert path.exists(), "this generator has no recorded sample; docs/testing.md says how to make one"
    return lzma.decompress(path.read_bytes()).decode()


def counts(trace):
    return json.loads(run(AUDIT, "--json", "-", stdin=trace).stdout)


@pytest.mark.parametrize("program", GENERATORS, ids=lambda each: f"{each.family}-{each.toolkit}")
def test_no_false_finding_and_nearly_every_failure_explained(program):
    trace = sample(program.family, program.toolkit)
    found = counts(trace)
    assert found["generated"] >= 200 and 0 < found["failed"] < found["generated"]
    agrees = (
        not found["false"] and not found["undeclared"] and found["proven"] + found["likely"] >= 0.99 * found["failed"]
    )
    assert agrees, run(AUDIT, "-", stdin=trace).stdout


@pytest.mark.parametrize(
    ("failed", "answer", "outcome"),
    [(True, SUCCESS, "false"), (True, OTHER_ERROR, "wrong_error"), (False, OTHER_ERROR, "missed")],
)
def test_the_audit_notices_another_answer(failed, answer, outcome):
    """The last generated allocation that failed, or that did not, is given another answer."""
    trace = sample("arrays", "13.0")
    records = [json.loads(line) for line in trace.splitlines()]
    calls = [record for record in records if record["type"] == "call"]
    generated = [call for call, after in itertools.pairwise(calls) if after["api"] == "cudaGetLastError"]
    changed = [
        call for call in generated if call["api"].startswith("cudaMalloc") and bool(call["error"]["code"]) == failed
    ][-1]
    changed["error"] = answer
    before, after = counts(trace), counts("".join(json.dumps(record) + "\n" for record in records))
    assert before["generated"] == after["generated"] == len(generated)
    assert after[outcome] == before[outcome] + 1


def test_the_audit_refuses_what_is_no_trace():
    audited = run(AUDIT, "-", stdin="hello\n")
    assert audited.status == 2 and "trace" in audited.stderr


def test_the_table_sums_its_rows_and_never_rounds_up_to_all():
    rows = {
        ("copies", "11.8"): Counter(generated=200_000, failed=100_000, proven=99_999, missed=1),
        ("copies", "13.0"): Counter(generated=10, failed=4, proven=2, likely=1, wrong_error=1, false=1),
    }
    assert auditing.table(rows).splitlines()[2:] == [
        "| copies | 11.8 | 200,000 | 100,000 (50%) | 99,999 | 0 | 0 | 1 | 0 | 99.99% |",
        "| copies | 13.0 | 10 | 4 (40%) | 2 | 1 | 1 | 0 | 1 | 75.00% |",
        "| **all** |  | 200,010 | 100,004 (49%) | 100,001 | 1 | 1 | 1 | 1 | 99.99% |",
    ]
