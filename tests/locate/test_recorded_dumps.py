"""Dumps that a real GPU wrote of test_programs/locate/faults.cu, with what their processes left. See real_gpu.py."""

import json

import pytest
from support.running import checked_report, cuwhy
from support.staged_faults import explanation, line_of, recorded

FAR = 4 << 33
BUILDS = ["13.0", "11.8", "from-ptx", "linked", "debug"]


@pytest.fixture
def located(tmp_path):
    def locate(scene, build="13.0"):
        for suffix in ("core", "jsonl"):
            (tmp_path / suffix).write_bytes(recorded()[f"{build}-{scene}.{suffix}"])
        result = cuwhy("analyze", tmp_path / "jsonl", "--dump", tmp_path / "core", "--format", "json")
        report = checked_report(result.stdout)
        assert not [note for note in report["notes"] if "not located" in note]
        (failure,) = report["failures"]
        return failure

    return locate


def rule(failure):
    return failure["causes"][0]["rule"]


def first_argument(scene):
    records = map(json.loads, recorded()[f"13.0-{scene}.jsonl"].decode().splitlines())
    return int([record["pending"] for record in records if record["type"] == "pending"][0]["words"][0], 16)


SCENES = [
    ("far_store", "fill", "kernel.out-of-bounds", "past the 4000 bytes of argument 1"),
    ("before_start", "fill", "kernel.out-of-bounds", "before the 4000 bytes of argument 1"),
    ("past_last_page", "fill", "fault.bad-access", "had ended when the GPU refused that"),
    ("null_in_table", "follow", "fault.bad-access", "argument 1 (float* const*) points to 16 bytes"),
    ("null_argument", "fill", "kernel.null-pointer", "argument 1 (float*), which is null"),
    ("host_argument", "fill", "kernel.host-pointer", "argument 1 (float*), which points to ordinary host memory"),
    ("freed", "fill", "kernel.freed-memory", f"freed by cudaFree. @{line_of('release')}"),
    ("freed_afterwards", "fill", "kernel.out-of-bounds", "past the 1024 bytes of argument 1"),
    ("bad_bin", "count", "kernel.out-of-bounds", "updated element 1073741824"),
    ("bad_index", "look_up", "fault.bad-access", "do not prove which address"),
    ("host_in_table", "follow", "kernel.host-pointer", "ordinary host memory"),
    ("shallow_copy", "follow_member", "kernel.host-pointer", "inside a structure"),
    ("misaligned", "widen", "kernel.misaligned-access", "4 bytes past a multiple of 16"),
    ("no_shared", "stage", "kernel.out-of-bounds", "0 bytes of dynamic shared memory"),
    ("short_shared", "stage", "kernel.out-of-bounds", "1024 bytes"),
    ("shared_array", "tile_up", "kernel.out-of-bounds", "shared memory"),
    ("trap", "give_up", "kernel.trap", "trap"),
    ("loop_of_loads", "sum_rows", "fault.bad-access", "do not prove which address"),
    ("loop_of_stores", "spread", "fault.bad-access", "do not prove which address"),
]


@pytest.mark.parametrize(("scene", "kernel", "cause", "words"), SCENES, ids=[each[0] for each in SCENES])
def test_the_line_the_cause_and_the_error_of_a_bare_run(located, scene, kernel, cause, words):
    failure = located(scene)
    assert (failure["in_kernel"]["kernel"], failure["in_kernel"]["site"]["line"]) == (
        kernel,
        line_of(f"fault: {kernel}"),
    )
    assert rule(failure) == cause and words in explanation(failure)
    # A wild address gives either, by where it lands.
    errors = (failure["error"]["name"], recorded()[f"13.0-{scene}.bare"].decode().strip())
    assert len({error.replace("InvalidAddressSpace", "IllegalAddress") for error in errors}) == 1


@pytest.mark.parametrize(("scene", "shift"), [("far_store", FAR), ("before_start", -FAR)])
def test_the_address_is_the_one_that_its_thread_computes(located, scene, shift):
    inside = located(scene)["in_kernel"]
    assert int(inside["address"], 16) == first_argument(scene) + shift + 4 * (
        256 * inside["block"][0] + inside["thread"][0]
    )


@pytest.mark.parametrize("build", [*BUILDS, "no-lines"])
def test_an_assert_has_its_condition_its_line_and_its_thread(located, build):
    failure = located("assert", build)
    inside = failure["in_kernel"]
    assert "label[thread_number()] < classes" in failure["causes"][0]["summary"]
    assert (inside["site"]["line"], inside["block"], inside["thread"]) == (
        line_of("fault: check"),
        [2, 0, 0],
        [133, 0, 0],
    )


def frames_of(failure):
    inside = failure["in_kernel"]
    return [(site["function"], site["line"]) for site in [inside["site"], *inside["callers"]]]


@pytest.mark.parametrize("build", BUILDS)
def test_a_function_has_its_caller(located, build):
    assert frames_of(located("called", build)) == [
        ("element", line_of("fault: element")),
        ("call_element", line_of("caller: call_element")),
    ]


@pytest.mark.parametrize("build", BUILDS[:-1])
def test_an_inlined_function_has_its_callers(located, build):
    assert frames_of(located("inlined", build)) == [
        ("put", line_of("fault: put")),
        ("mark_row", line_of("caller: mark_row")),
        ("mark", line_of("caller: mark")),
    ]


def test_a_debug_build_has_only_the_line_of_an_inlined_function(located):
    assert frames_of(located("inlined", "debug")) == [("mark", line_of("fault: put"))]


@pytest.mark.parametrize("build", BUILDS[:-1])
def test_a_load_that_has_overwritten_its_address_leaves_only_the_warp(located, build):
    inside = located("bad_index", build)["in_kernel"]
    assert (inside["block"], inside["warp"], inside["address"]) == ([2, 0, 0], 700 % 256 // 32, None)


@pytest.mark.parametrize(("scene", "culprit"), [("bad_index", 700), ("bad_bin", 333)])
def test_a_wild_address_that_the_gpu_calls_an_illegal_instruction(located, scene, culprit):
    failure = located(scene, "debug")
    assert (failure["error"]["name"], rule(failure)) == ("cudaErrorIllegalInstruction", "fault.bad-access")
    inside = failure["in_kernel"]
    assert (inside["block"], inside["warp"]) == ([culprit // 256, 0, 0], culprit % 256 // 32)


def test_a_call_through_a_host_pointer(located):
    failure = located("host_function")
    assert frames_of(failure) == [("dispatch", line_of("fault: dispatch"))]
    assert "argument 1 (void (*)(int*)) is in ordinary host memory" in explanation(failure)


def test_an_atomic_stands_at_the_programs_line_in_a_debug_build(located):
    assert located("bad_bin", "debug")["in_kernel"]["site"]["line"] == line_of("fault: count")


def test_with_no_lines_there_is_an_offset(located):
    site = located("bad_bin", "no-lines")["in_kernel"]["site"]
    assert (site["function"], site["line"]) == ("count", None) and site["function_offset"]


def test_endless_recursion_is_a_stack_overflow(located):
    failure = located("recursion")
    assert (rule(failure), failure["in_kernel"]["site"]["function"]) == ("kernel.stack-overflow", "descend")


def test_memory_that_is_freed_after_the_launch_is_live(located):
    assert "freed" not in explanation(located("freed_afterwards"))


@pytest.mark.parametrize("scene", ["among_many", "captured_graph", "built_graph", "driver", "beside_another"])
def test_the_very_launch_is_found(located, scene):
    failure = located(scene)
    assert failure["site"]["line"] == failure["in_kernel"]["launch_site"]["line"] == line_of(f"launch: {scene}")
    assert ("a node of a graph" in explanation(failure)) == scene.endswith("graph")


@pytest.mark.parametrize("scene", ["then_reset", "then_quick_exit"])
def test_a_fault_that_came_after_its_wait_has_its_launch(located, scene):
    failure = located(scene)
    assert (failure["site"]["line"], failure["in_kernel"]["site"]["line"]) == (
        line_of("launch: last_store"),
        line_of("fault: put"),
    )
