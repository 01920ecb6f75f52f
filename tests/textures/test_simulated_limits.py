"""What recordings of one GPU cannot show: other GPUs' limits, and mistakes that crash a real driver."""

import pytest
from support.programs import build
from support.running import traced


def example(family, name, gpu, *form):
    program = build(f"test_programs/examples/{family}.cu", "11.8")
    return traced(program, name, *form, CUWHY_SIMULATE=gpu)


def first_cause(run):
    [failure] = run.failures
    return failure["causes"][0]


@pytest.mark.parametrize(("gpu", "limit"), [("tesla-c1060", 8192), ("k80", 65536), ("gtx-1050", 131072)])
def test_the_limit_is_that_of_the_gpu(gpu, limit):
    cause = first_cause(example("arrays", "array_too_wide", gpu))
    assert cause["rule"] == "array.exceeds-limit"
    assert f"at most {limit} " in cause["summary"]


@pytest.mark.parametrize(("gpu", "fits"), [("tesla-c1060", False), ("k80", True)])
def test_a_width_at_the_limit_fits(gpu, fits):
    assert (example("arrays", "array_too_wide", gpu, "fixed").failures == []) == fits


@pytest.mark.parametrize(("gpu", "limit"), [("tesla-c1060", 2048), ("h100", 32768)])
def test_a_narrow_volume_may_be_deeper_where_the_gpu_allows_it(gpu, limit):
    assert f"at most {limit} " in first_cause(example("arrays", "volume_too_deep", gpu))["summary"]


def test_a_second_free_fails_in_a_simulation():
    cause = first_cause(example("arrays", "array_freed_twice", "h100"))
    assert (cause["rule"], cause["certainty"]) == ("array.freed", "proven")
    assert any("cudaFreeArray" in evidence["text"] and evidence["site"] for evidence in cause["evidence"])
