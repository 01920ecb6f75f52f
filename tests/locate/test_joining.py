"""A dump is joined to the launch and the memory. The dumps are made up, so that each can show one thing."""

import pytest
from support.staged_faults import Ended, access_dump, ended, explanation, kernel_code, line_of, recorded

FAR = 4 << 33
WARP = range(32)


def floats_from(start):
    return {thread: start + 4 * thread for thread in WARP}


def test_an_overrun_has_its_lines_its_thread_and_its_distance(tmp_path):
    process = ended(tmp_path, "far_store")
    start = process.words("fill")[0]
    failure = process.fault("fill", "STG", floats_from(start + FAR), in_block=3)
    inside = failure["in_kernel"]
    assert (failure["error"]["name"], failure["causes"][0]["rule"]) == (
        "cudaErrorIllegalAddress",
        "kernel.out-of-bounds",
    )
    assert (inside["kernel"], inside["site"]["line"]) == ("fill", line_of("fault: fill"))
    assert (inside["block"], inside["thread"], inside["address"]) == ([3, 0, 0], [0, 0, 0], hex(start + FAR))
    assert inside["configuration"] == "<<<4, 256>>>"
    assert f"{FAR - 4000} bytes (32 GiB) past the 4000 bytes of argument 1" in explanation(failure)
    assert f"cudaMalloc. @{line_of('allocation')}" in explanation(failure)


@pytest.mark.parametrize(
    ("scene", "rule", "words"),
    [
        ("null_argument", "kernel.null-pointer", "argument 1 (float*), which is null"),
        ("host_argument", "kernel.host-pointer", "argument 1 (float*), which points to ordinary host memory"),
        ("freed", "kernel.freed-memory", f"freed by cudaFree. @{line_of('release')}"),
    ],
)
@pytest.mark.parametrize("past", [1, 1000])
def test_a_bad_argument_is_named_with_or_without_the_address(tmp_path, scene, rule, words, past):
    process = ended(tmp_path, scene)
    failure = process.fault("fill", "STG", floats_from(process.words("fill")[0]), past=past)
    assert failure["causes"][0]["rule"] == rule
    assert words in explanation(failure)
    assert (failure["in_kernel"]["address"] is None) == (past == 1000)


def test_memory_that_is_freed_after_the_launch_is_live(tmp_path):
    process = ended(tmp_path, "freed_afterwards")
    failure = process.fault("fill", "STG", floats_from(process.words("fill")[0] + FAR))
    assert failure["causes"][0]["rule"] == "kernel.out-of-bounds"
    assert "freed" not in explanation(failure)


def test_the_other_threads_tell_which_buffer_was_meant(tmp_path):
    process = ended(tmp_path, "bad_bin")
    bins = process.words("count")[1]
    failure = process.fault("count", "RED", {thread: bins - (FAR if thread == 28 else 0) for thread in WARP})
    assert (failure["in_kernel"]["thread"], failure["in_kernel"]["threads"]) == ([28, 0, 0], 1)
    assert "before the 64 bytes of argument 2" in explanation(failure)


def test_a_far_address_is_laid_on_none_of_several_buffers(tmp_path):
    process = ended(tmp_path, "bad_bin")
    failure = process.fault("count", "RED", dict.fromkeys(WARP, 1 << 48))
    assert failure["causes"][0]["rule"] == "kernel.wild-pointer"
    assert "past the nearest buffer that it was given" in explanation(failure)


def test_an_address_whose_registers_were_written_is_left_out(tmp_path):
    process = ended(tmp_path, "bad_index")
    failure = process.fault("look_up", "LDG", {64 + thread: 0 for thread in WARP}, past=3)
    inside = failure["in_kernel"]
    assert (inside["address"], inside["thread"], inside["warp"]) == (None, None, 2)
    assert (inside["site"]["line"], failure["causes"][0]["rule"]) == (line_of("fault: look_up"), "fault.bad-access")
    assert "argument 1 (double const*) points to 800 bytes" in explanation(failure)


@pytest.mark.parametrize(("scene", "number"), [("among_many", 301), ("captured_graph", -1)])
def test_the_very_launch_is_found(tmp_path, scene, number):
    process = ended(tmp_path, scene)
    failure = process.fault("fill", "STG", floats_from(process.words("fill")[0] + FAR), number)
    assert failure["site"]["line"] == failure["in_kernel"]["launch_site"]["line"] == line_of(f"launch: {scene}")
    assert ("a node of a graph" in explanation(failure)) == scene.endswith("graph")


def test_launches_that_nothing_tells_apart_are_both_named(tmp_path):
    # The stand-in would end this process at its first wait, so the trace is a real GPU's. Its driver left no dump.
    (tmp_path / "alike.jsonl").write_bytes(recorded()["13.0-alike.jsonl"])
    failure = Ended(tmp_path / "alike.jsonl").fault("count", ("RED", "ATOM"), {0: FAR})
    assert failure["site"]["line"] is None
    assert all(f"@{line_of(f'launch: {name}')}" in explanation(failure) for name in ("alike", "alike_again"))


def test_a_launch_that_was_not_seen_is_not_made_up(tmp_path):
    process = ended(tmp_path, "far_store")
    (failure,) = process.locate(access_dump("fill", (5, 256), process.words("fill"), "STG", floats_from(8)))["failures"]
    assert failure["site"]["line"] is None
    assert "did not see its launch" in explanation(failure)


def test_inlined_callers_are_given(tmp_path):
    process = ended(tmp_path, "far_store")
    inside = process.locate(access_dump("mark", (1, 32), [2, 0, 0, 0], "STG", {0: 8}))["failures"][0]["in_kernel"]
    assert [(site["function"], site["line"]) for site in [inside["site"], *inside["callers"]]] == [
        ("put", line_of("fault: put")),
        ("mark_row", line_of("caller: mark_row")),
        ("mark", line_of("caller: mark")),
    ]


def test_with_no_lines_there_is_an_offset(tmp_path):
    process = ended(tmp_path, "null_argument")
    site = process.fault("fill", "STG", floats_from(0), flags=())["in_kernel"]["site"]
    (offset,) = (at for at, each in kernel_code("fill")[3].items() if each.name.startswith("STG"))
    assert (site["function"], site["line"], site["function_offset"]) == ("fill", None, hex(offset))


def test_a_grid_that_had_ended_takes_its_shape_and_arguments_from_the_launch(tmp_path):
    (failure,) = ended(tmp_path, "host_argument").locate(access_dump("fill", (0, 0), [], "STG", {}))["failures"]
    assert (failure["causes"][0]["rule"], failure["in_kernel"]["configuration"]) == (
        "kernel.host-pointer",
        "<<<1, 64>>>",
    )


def test_of_an_ended_grid_only_what_its_launches_agree_on_is_said(tmp_path):
    (failure,) = ended(tmp_path, "among_many").locate(access_dump("fill", (0, 0), [], "STG", {}))["failures"]
    assert failure["site"]["line"] is None and failure["in_kernel"]["site"]["line"] == line_of("fault: fill")
    assert "launched from 4 places" in explanation(failure) and "argument" not in explanation(failure)
