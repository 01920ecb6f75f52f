"""What users of PyTorch and its like need: their own line of Python, and no noise."""

import json
import shutil
import sys

import pytest
from support.linking import shared_runtime
from support.programs import ROOT, line_ending, toolkit
from support.running import cuwhy, traced

SCRIPT = ROOT / "test_programs/frameworks/calls_from_python.py"
RUNTIME = "13.0"


@pytest.fixture(params=["3.8", "3.9", "3.10", "own", "3.12", "3.13", "3.14", "3.15"])
def python(request):
    version = request.param
    return sys.executable if version == "own" else toolkit(f"python-{version}") / f"bin/python{version}"


def line_of(mark):
    return line_ending(SCRIPT, f"SITE: {mark}")


def call_from(python, where, script=SCRIPT, **variables):
    return traced(python, script, shared_runtime(RUNTIME), where, **variables)


def frames(result):
    (failure,) = result.failures
    return [(site["function"], site["file"], site["line"]) for site in failure.get("python_stack", [])]


@pytest.mark.parametrize("gpu", [None, "h100"])
def test_a_failure_names_its_line_of_python(python, gpu, tmp_path):
    result = call_from(python, "top", CUWHY_SIMULATE=gpu, CUWHY_TRACE=tmp_path / "trace")
    assert frames(result) == [("choose_gpu", str(SCRIPT), line_of("call")), ("<module>", str(SCRIPT), line_of("top"))]
    assert f"in Python at choose_gpu (calls_from_python.py:{line_of('call')})" in result.stderr
    assert "| runtime.cudaSetDevice(7)" in result.stderr
    assert "with -g" not in result.stderr
    assert json.loads(cuwhy("analyze", tmp_path / "trace", "--format", "json").stdout) == result.report


def test_the_holders_of_memory_are_lines_of_python(python, tmp_path):
    result = call_from(python, "memory", CUWHY_SIMULATE="t4", CUWHY_TRACE=tmp_path / "trace")
    held = [each for each in result.failures[0]["causes"][0]["evidence"] if "still held" in each["text"]]
    assert [(each["site"]["file"], each["site"]["line"]) for each in held] == [
        (str(SCRIPT), line_of("allocate")),
        (str(SCRIPT), line_of("weights")),
    ]
    assert json.loads(cuwhy("analyze", tmp_path / "trace", "--format", "json").stdout) == result.report


def test_the_stack_is_the_calling_threads(python):
    functions = [function for function, _, _ in frames(call_from(python, "thread"))]
    assert functions[0] == "choose_gpu"
    assert "<module>" not in functions


def test_a_deep_stack_keeps_its_inner_end(python):
    functions = [function for function, _, _ in frames(call_from(python, "deep"))]
    assert functions == ["choose_gpu", *["<lambda>", "descend"] * 24][:48]


def test_the_interpreters_own_frames_are_left_out(python):
    """From 3.13, one stands under a constructor that has run often. The traceback of 3.15 ends there."""
    files = [file for _, file, _ in frames(call_from(python, "constructor"))]
    assert files == [str(SCRIPT)] * len(files) and len(files) >= 2


def test_a_call_with_no_python_frame_has_no_python_stack(python):
    result = call_from(python, "at_exit")
    assert (result.status, frames(result)) == (0, [])


@pytest.mark.parametrize("name", ['grün 模型 🚀", line 3 in x.py', "back\\xslash.py"])
def test_a_files_name_stays_as_it_is(python, name, tmp_path):
    script = shutil.copy(SCRIPT, tmp_path / name)
    assert frames(call_from(python, "top", script))[0] == ("choose_gpu", str(script), line_of("call"))


def test_each_format_shows_the_users_line_and_not_a_packages(tmp_path):
    files = {name: tmp_path / name for name in ("sarif", "junit", "html")}
    options = [part for name, path in files.items() for part in (f"--{name}", path)]
    result = cuwhy("run", *options, "--", sys.executable, SCRIPT, shared_runtime(RUNTIME), "library")
    place = f"calls_from_python.py:{line_of('library')}"
    assert f"  {place}: cudaSetDevice failed" in result.stderr
    assert place in files["junit"].read_text()
    assert place in files["html"].read_text()
    location = json.loads(files["sarif"].read_text())["runs"][0]["results"][0]["locations"][0]["physicalLocation"]
    assert location["artifactLocation"]["uri"] == str(SCRIPT.relative_to(ROOT))
    assert location["region"]["startLine"] == line_of("library")


def test_the_summary_names_all_untraced_libraries_in_one_note(tmp_path):
    names = ["libcublas.so.13", "libcudnn.so.9", "libnccl.so.2"]
    report = call_from(sys.executable, "top").report
    report["notes"] = [f"Calls inside {name} are not traced; CUWHY_NVIDIA_LIBRARIES=1 includes them." for name in names]
    (tmp_path / "report").write_text(json.dumps(report))
    text = " ".join(cuwhy("show", tmp_path / "report").stdout.split())
    assert "Calls inside libcublas.so.13, libcudnn.so.9 and libnccl.so.2 are not traced;" in text
    assert text.count("Calls inside") == 1
