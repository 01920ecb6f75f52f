"""The traced program must not notice, and the library must be one file that loads anywhere."""

import json
import re

import pytest
from support.lives import line_of, lives
from support.programs import TOOLKITS
from support.running import HAS_GPU, LIBRARY, cuwhy, run, traced

without_gpu = pytest.mark.skipif(HAS_GPU, reason="needs a machine with no driver")
every_runtime = pytest.mark.parametrize(
    ("version", "shared"), [(version, shared) for version in TOOLKITS for shared in (False, True)]
)


@every_runtime
@pytest.mark.parametrize("trace", [False, True])
def test_results_errno_and_last_error_are_as_untraced(version, shared, trace, tmp_path):
    program = lives(version, shared=shared)
    result = traced(program, "observe", CUWHY_TRACE=tmp_path / "trace" if trace else None)
    assert result.stdout == run(program, "observe").stdout
    assert result.report["calls"] == 18
    assert [(r["linkage"], r["version"] // 1000) for r in result.report["runtimes"]] == [
        ("shared" if shared else "static", int(float(version)))
    ]


@without_gpu
@every_runtime
def test_the_missing_driver_is_explained_at_the_programs_line(version, shared):
    result = traced(lives(version, shared=shared), "fail")
    (failure,) = result.failures
    assert failure["causes"][0]["rule"] == "environment.no-driver"
    assert (failure["site"]["file"], failure["site"]["line"]) == ("test_programs/process/lives.cu", line_of("fail"))
    assert f"at fail (lives.cu:{line_of('fail')})" in result.stderr


@pytest.mark.parametrize("version", ["11.8", "13.0"])
def test_an_optimised_launch_is_placed_at_its_chevrons(version):
    result = traced(lives(version, "-O2"), "fork_then_launch", CUWHY_SIMULATE="h100")
    (launch,) = (failure for failure in result.failures if failure["api"] == "cudaLaunchKernel")
    assert launch["site"]["line"] == line_of("child")
    assert launch["stack"][-1]["function"] == "main"


@without_gpu
def test_bad_pointers_are_shown_and_not_followed(tmp_path):
    result = traced(lives(), "bad_pointers", CUWHY_TRACE=tmp_path / "trace")
    assert (result.status, result.stdout) == (0, "survived\n")
    assert result.failures[0]["arguments"] == {"p": "0x10"}


@pytest.mark.parametrize("gpu", [None, "h100"])
def test_a_trace_replays_to_the_same_report(gpu, tmp_path):
    result = traced(lives(), "observe", CUWHY_TRACE=tmp_path / "trace", CUWHY_SIMULATE=gpu)
    assert result.failures
    assert json.loads(cuwhy("analyze", tmp_path / "trace", "--format", "json").stdout) == result.report


def test_the_library_needs_only_glibc():
    needed = set(re.findall(r"NEEDED.*\[(\w+[\w+-]*)", run("readelf", "-d", LIBRARY).stdout))
    assert "libc" in needed
    assert needed <= {"libc", "libm", "libdl", "libpthread", "librt", "ld-linux-x86-64"}


def test_the_library_exports_only_its_hooks():
    exported = run("nm", "-D", "--defined-only", "--format=just-symbols", LIBRARY).stdout.split()
    exported = {name.partition("@")[0] for name in exported} - {"CUWHY", "GLIBC_2.2.5", "GLIBC_2.34"}
    assert sorted(exported) == ["_Exit", "__asan_default_options", "__gmon_start__", "__monstartup", "_exit", "dlopen"]
