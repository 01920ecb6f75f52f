"""A traced process lives as it would bare: through signals, cancellation, small stacks and a sanitizer."""

import json
import re
import shutil
import signal

import pytest
from support.linking import loader, plugin
from support.lives import lines_in, lives
from support.programs import build, line_ending
from support.running import HAS_GPU, cuwhy, traced

SOURCE = "test_programs/process/interruptions.cu"
LATE = "test_programs/process/late_destructor.cpp"
MIB = 1024


@pytest.mark.parametrize("gpu", [None, "h100"], ids=["real", "simulated"])
@pytest.mark.parametrize(
    "scenario", ["fork_in_handler", "cancel_at_first_call", "cancel_during_callback", "smallest_stack"]
)
def test_it_gets_through_and_is_still_traced(scenario, gpu):
    if scenario == "cancel_during_callback" and not (gpu or HAS_GPU):
        pytest.skip("needs a real GPU")
    result = traced(build(SOURCE), scenario, CUWHY_SIMULATE=gpu, timeout=60)
    assert (result.status, result.stdout) == (0, "done\n"), result.stderr
    assert line_ending(SOURCE, "SITE: fail") in lines_in(result.failures)


def test_a_crash_on_a_small_stack_is_reported():
    result = traced(build(SOURCE), "crash_on_small_stack")
    assert result.status == -signal.SIGSEGV
    assert result.failures[-1]["site"]["line"] == line_ending(SOURCE, "SITE: crash")


@pytest.mark.parametrize("gpu", [None, "h100"], ids=["real", "simulated"])
@pytest.mark.parametrize("trace", [None, "trace"])
def test_a_program_with_address_sanitizer_is_shown_no_leak(gpu, trace, tmp_path):
    program = lives("13.0", "-Xcompiler=-fsanitize=address")
    options = "protect_shadow_gap=0:detect_leaks=1"
    result = traced(program, "observe", ASAN_OPTIONS=options, CUWHY_SIMULATE=gpu, CUWHY_TRACE=trace, cwd=tmp_path)
    assert result.status == 0, result.stderr
    assert result.failures[0]["api"] in ("cudaGetDeviceCount", "cudaSetDevice")


def test_a_sanitized_host_that_closes_its_plugins_is_shown_no_leak():
    steps = [plugin("13.0"), "work", "move"] * 2
    result = traced(loader("-fsanitize=address"), *steps, ASAN_OPTIONS="detect_leaks=1", CUWHY_SIMULATE="h100")
    assert result.status == 0, result.stderr
    assert result.report["calls"] >= 14


def late_failure(result):
    [failure] = [each for each in result.failures if each["error"]["name"] == "cudaErrorCudartUnloading"]
    assert failure["site"]["line"] == line_ending(LATE, "SITE: late")
    assert failure["causes"][0]["rule"] == "memory.runtime-unloading"
    return failure


@pytest.mark.parametrize("trace", [None, "trace"])
def test_explaining_a_late_destructors_call_takes_nothing_from_the_programs_heap(trace, tmp_path):
    result = traced(build(LATE), "0", CUWHY_TRACE=trace, cwd=tmp_path)
    assert (result.status, result.stdout) == (0, "error 4, 0 blocks, 0 by the tracer\n"), result.stderr
    assert late_failure(result)["count"] == 1


def test_the_tracers_own_memory_is_enough_when_the_late_call_is_the_first_failure():
    # Where CUDA never started the rules look at the machine, for which libc takes blocks.
    result = traced(build(LATE), "0", "unstarted")
    assert result.status == 0 and result.stdout.endswith(", 0 by the tracer\n"), result.stdout
    assert result.failures == [late_failure(result)]


def test_late_calls_past_the_tracers_own_memory_are_still_counted():
    result = traced(build(LATE), "300000")
    first, last = map(int, re.findall(r"(\d+) by the tracer", result.stdout))
    assert (result.status, first) == (0, 0) and last > 0
    assert late_failure(result)["count"] == 300_001


def test_a_sanitized_program_with_a_late_destructor_is_shown_no_leak():
    program = build(LATE, "13.0", "-Xcompiler=-fsanitize=address")
    result = traced(program, "0", ASAN_OPTIONS="protect_shadow_gap=0:detect_leaks=1")
    assert result.status == 0, result.stderr
    late_failure(result)


def growth(result):
    early, late = map(int, re.findall(r"memory (\d+)", result.stdout))
    return late - early


@pytest.mark.parametrize("trace", [None, "/dev/null"])
def test_memory_stays_flat_when_a_failing_plugin_loads_elsewhere_each_time(trace):
    turn = [plugin("13.0"), "work", "move"]
    result = traced(loader(), *turn * 3, "memory", *turn * 40, "memory", CUWHY_SIMULATE="h100", CUWHY_TRACE=trace)
    assert growth(result) < 8 * MIB
    assert {failure["site"]["function"] for failure in result.failures} == {"work"}


def test_each_further_plugin_costs_only_its_own_debug_information(tmp_path):
    copies = [shutil.copy(plugin("13.0", "shared"), tmp_path / f"lib{index}.so") for index in range(20)]
    steps = [step for copy in copies for step in (copy, "work")]
    result = traced(
        loader(), *steps[:4], "memory", *steps[4:], "memory", CUWHY_SIMULATE="h100", CUWHY_TRACE="/dev/null"
    )
    assert growth(result) < 18 * 2 * MIB


def test_a_childs_trace_leaves_out_closed_plugins_and_still_replays(tmp_path):
    script = (
        "import ctypes, _ctypes, os, sys\n"
        "for turn in range(20): _ctypes.dlclose(ctypes.CDLL(sys.argv[1])._handle)\n"
        "library = ctypes.CDLL(sys.argv[1])\n"
        "os.wait() if os.fork() else library.work()"
    )
    result = traced("python3", "-Sc", script, plugin("13.0"), CUWHY_SIMULATE="h100", CUWHY_TRACE=tmp_path / "%p")
    [trace] = tmp_path.iterdir()
    assert trace.read_text().count("__cudaRegisterFunction") == 1
    assert json.loads(cuwhy("analyze", trace, "--format", "json").stdout)["failures"] == result.failures
    assert "blend" in json.dumps(result.failures)


def test_more_failing_lines_than_a_report_holds(tmp_path):
    source = tmp_path / "sites.cu"
    source.write_text("int main() {\n char* p;\n cudaMalloc(&p, 100);\n" + " cudaMemset(p, 0, 1000);\n" * 300 + "}\n")
    result = traced(build(source), CUWHY_SIMULATE="h100", MALLOC_PERTURB_=165)
    assert (result.status, len(result.failures)) == (0, 256)
    assert [(gap["kind"], gap["count"]) for gap in result.report["gaps"]] == [("too-many-failures", 44)]
