"""The CUWHY_ variables, and the caps on what is reported."""

import json
import socket

import pytest
from support.lives import lives
from support.running import checked_report, cuwhy, traced


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("CUWHY_LOG", "loud", "off, error, info or debug"),
        ("CUWHY_SYNC", "maybe", "1 or 0"),
        ("CUWHY_ERROR_EXITCODE", "256", "0 to 255"),
        ("CUWHY_ERROR_EXITCODE", "3x", "0 to 255"),
        ("CUWHY_REPORT", "r-%z.json", "'%z'"),
        ("CUWHY_REPORT", "/no/such/folder/r.json", "/no/such/folder/r.json: No such file"),
        ("CUWHY_TRACE", "t-%q{OPEN", "'%q'"),
        ("CUWHY_TRACE", "/no/such/folder/t", "/no/such/folder/t: No such file"),
        ("CUWHY_SUPPRESS", "/no/such/file", "/no/such/file"),
        ("CUWHY_INJECT", "cudaMaloc=cudaErrorUnknown", "the nearest is cudaMalloc"),
        ("CUWHY_INJECT", "cudaMalloc:0=cudaErrorUnknown", "count from 1"),
    ],
)
def test_a_bad_variable_gets_one_line_and_the_program_runs_on(name, value, cause, tmp_path):
    result = traced(lives(), "succeed", cwd=tmp_path, **{name: value})
    (line,) = result.stderr.splitlines()
    assert cause in line
    assert result.status == 0


def test_an_unknown_gpu_is_never_clean():
    result = traced(lives(), "succeed", CUWHY_SIMULATE="h10")
    assert "h100" in result.stderr
    assert (result.status, result.report["verdict"]) == (0, "inconclusive")


def test_the_default_report_is_written_only_on_a_failure_and_where_the_program_started(tmp_path):
    traced(lives(), "succeed", cwd=tmp_path, CUWHY_REPORT=None)
    assert not list(tmp_path.iterdir())
    traced(lives(), "move_then_fail", cwd=tmp_path, CUWHY_REPORT=None)
    (path,) = tmp_path.iterdir()
    assert path.name == f"cuwhy-{checked_report(path.read_text())['process']['pid']}.json"


def test_placeholders(tmp_path):
    traced(lives(), "succeed", CUWHY_REPORT=tmp_path / "%h-%q{JOB}-100%%", JOB="7")
    assert [path.name for path in tmp_path.iterdir()] == [f"{socket.gethostname()}-7-100%"]


def test_a_process_with_no_call_writes_nothing(tmp_path):
    result = traced(lives(), "nothing", CUWHY_TRACE=tmp_path / "trace")
    assert (result.reports, result.stderr, list(tmp_path.iterdir())) == ([], "", [])


@pytest.mark.parametrize(
    ("scenario", "status"), [(["succeed"], 0), (["observe"], 9), (["die", "_exit"], 9), (["own_handler"], 42)]
)
def test_the_error_exit_code_replaces_only_a_zero(scenario, status):
    result = traced(lives(), *scenario, CUWHY_ERROR_EXITCODE=9)
    assert result.status == status
    assert result.stdout == traced(lives(), *scenario).stdout


def test_log_levels():
    said = {level: traced(lives(), "observe", CUWHY_LOG=level).stderr for level in ("OFF", "error", "info", "debug")}
    assert said["OFF"] == ""
    assert "failed with" in said["error"] and "tracing the static runtime 13.0" not in said["error"]
    assert "tracing the static runtime 13.0" in said["info"] and "= cudaSuccess" not in said["info"]
    assert "cudaRuntimeGetVersion(*runtimeVersion=13000) = cudaSuccess" in said["debug"]


def test_one_failure_many_times_is_one_entry():
    result = traced(lives(), "repeat", 100_000)
    assert [failure["count"] for failure in result.failures] == [100_000]
    assert result.stderr.count("failed with") == 1


def test_the_caps_on_failures_are_announced():
    result = traced(lives(debug=False), "many_places", CUWHY_SIMULATE="h100")
    assert len(result.failures) == 256
    assert [(gap["kind"], gap["count"]) for gap in result.report["gaps"]] == [("too-many-failures", 44)]
    assert result.stderr.count("failed with") == 20
    assert "further ones are only in the report" in result.stderr


@pytest.mark.parametrize(
    ("scenario", "known", "gpu"),
    [
        ("two_callers", "caller = known_caller", "h100"),
        ("new_mistake_after_many", "rule = launch.block-too-large", "h100"),
        ("probe_then_work", "call = cudaGetDeviceCount", None),
    ],
)
def test_a_known_failure_hides_no_new_one(scenario, known, gpu, tmp_path):
    (tmp_path / "known").write_text(f"version = 1\n[known]\n{known}\n")
    variables = {"CUWHY_SUPPRESS": tmp_path / "known", "CUWHY_TRACE": tmp_path / "trace", "CUWHY_SIMULATE": gpu}
    result = traced(lives(), scenario, CUDA_VISIBLE_DEVICES=None if gpu else "", **variables)
    assert [failure["suppressed"] for failure in result.failures] == [True, False]
    assert json.loads(cuwhy("analyze", tmp_path / "trace", "--format", "json").stdout) == result.report


@pytest.mark.parametrize("gpu", [None, "h100"])
def test_an_injected_error_is_handled_like_a_real_one(gpu):
    result = traced(lives(), "handle_an_error", CUWHY_INJECT="cudaMalloc=cudaErrorMemoryAllocation", CUWHY_SIMULATE=gpu)
    assert result.stdout == "out of memory\ncudaErrorMemoryAllocation\n"
