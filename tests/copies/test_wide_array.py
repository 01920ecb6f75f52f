"""1 MiB into an array of 65536 x 1 float4: a copy that was reported to fail on a Tesla C1060, for no known reason."""

import json
import re

from recording.packing import Program
from support.running import cuwhy, traced

REFUSAL = "cudaMemcpyToArray=cudaErrorInvalidValue"


def copy_on(gpu, **variables):
    program = Program("examples", "copies", "11.8").built()
    return traced(program, "copy_to_array_overruns", "fixed", CUWHY_SIMULATE=gpu, **variables)


def refused_on(gpu, folder):
    """The failure, had the runtime itself refused the copy. An injected error gets no cause, so it is unmarked."""
    trace = folder / "trace.jsonl"
    copy_on(gpu, CUWHY_INJECT=REFUSAL, CUWHY_TRACE=trace, CUWHY_AUDIT=1)
    unmarked, edits = re.subn(r',"injected":true', "", trace.read_text())
    assert edits == 1
    [failure] = json.loads(cuwhy("analyze", "-", "--format", "json", stdin=unmarked).stdout)["failures"]
    return failure


def test_it_breaks_no_limit_of_the_c1060():
    run = copy_on("tesla-c1060")
    assert run.stdout.split()[-1] == "cudaSuccess"
    assert run.failures == []


def test_no_cause_is_invented_when_it_fails_all_the_same(tmp_path):
    failure = refused_on("tesla-c1060", tmp_path)
    assert failure["api"] == "cudaMemcpyToArray"
    assert failure["causes"] == []


def test_a_device_whose_largest_pitch_is_below_the_row_gives_a_likely_cause(tmp_path):
    profile = cuwhy("gpus", "tesla-c1060", "--json").stdout
    narrowed, edits = re.subn(r'("cudaDevAttrMaxPitch": *)\d+', r"\g<1>262144", profile)
    assert edits == 1
    (tmp_path / "gpu.json").write_text(narrowed)
    failure = refused_on(tmp_path / "gpu.json", tmp_path)
    [cause] = [cause for cause in failure["causes"] if cause["rule"] == "copy.pitch-too-large"]
    assert cause["certainty"] == "likely"
    assert "1048576" in cause["summary"] and "262144" in cause["summary"]
