"""The code that threads share, under ThreadSanitizer, AddressSanitizer and UndefinedBehaviorSanitizer."""

import pytest
from support.running import BUILD, checked_report, run


@pytest.mark.parametrize("sanitizer", ["thread", "address"])
@pytest.mark.parametrize("trace", [False, True])
def test_threads_share_the_core_safely(sanitizer, trace, tmp_path):
    result = run(
        # Older sanitizers cannot place their shadow memory under a new kernel's wide address randomisation.
        "setarch",
        "--addr-no-randomize",
        BUILD / f"tests/core/stress_{sanitizer}",
        CUWHY_REPORT=tmp_path / "report",
        CUWHY_TRACE=tmp_path / "trace" if trace else None,
        CUWHY_LOG="off",
    )
    assert (result.status, result.stderr) == (0, "")
    report = checked_report((tmp_path / "report").read_text())
    assert report["calls"] == 16 * 300 * 4
    assert [(failure["api"], failure["count"]) for failure in report["failures"]] == [("cudaFree", 16 * 300)]
