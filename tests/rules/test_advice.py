"""Advice that must repair the whole call, and guesses that must be possible."""

import pytest
from support.programs import build
from support.running import traced


def simulated(slip, gpu):
    result = traced(build("test_programs/simulation/slips.cu", "11.8"), slip, CUWHY_SIMULATE=gpu)
    assert result.status == 0, result.stderr
    return result


@pytest.mark.parametrize(
    ("slip", "gpu", "words"),
    [
        ("pixels_as_rows", "h100", "width=3840 (bytes in a row) and height=1080, with spitch=3840"),
        ("transposed", "h100", "height=480, with spitch=2560"),
        ("sizeof_twice", "h100", "count may have a sizeof too many"),
        ("symbol_second", "h100", "cudaMemcpyFromSymbol(buffer, table, ...)"),
        ("owner_copied", "h100", "by reference"),
        ("one_block", "h100", "blockIdx * blockDim + threadIdx, and skip indices past the end"),
        ("deep_grid", "tesla-c1060", "pass 1 as gridDim.z"),
        ("stream_third", "h100", "<<<grid, block, 0, stream>>>"),
        ("normalized_floats", "h100", "declare grey as texture<float, 2>."),
    ],
)
def test_advice(slip, gpu, words):
    [failure] = simulated(slip, gpu).failures
    cause = failure["causes"][0]
    assert words in " ".join([*(each["text"] for each in cause["evidence"]), cause["fix"]])


@pytest.mark.parametrize("gpu", ["tesla-c1060", "tesla-c2050", "h100"])
def test_a_row_of_one_mebibyte_breaks_no_limit(gpu):
    assert simulated("one_mebibyte_row", gpu).failures == []
