"""Every example, for each toolkit that has it: replayed from its real recording, simulated, and live on a GPU."""

import functools
import json
import re
import subprocess

import pytest
from recording import checking
from recording.archives import EXAMPLE_FIXTURES, RECORDED_CAPABILITY, read_fixture
from recording.checking import RecordedRun, failures_in, findings_in, place, rule_of
from recording.packing import Program, all_programs, listed_examples
from recording.runner import LIBRARIES, NEEDS_LIBRARIES, simulated_forms, variables_in
from support.programs import ROOT, toolkit
from support.running import COMMAND, LIBRARY, STAND_IN_DRIVER, report_validator, traced
from tables import version_number

FORMS = ["mistake", "repair"]


@functools.cache
def examples_of(program):
    """Only the preprocessor is needed, so that the recorded tests run with no toolkit."""
    major, minor = program.toolkit.split(".")
    versions = {
        "CUDART_VERSION": version_number(program.toolkit),
        "__CUDACC_VER_MAJOR__": major,
        "__CUDACC_VER_MINOR__": minor,
    }
    source = re.sub(r"(?m)^#include.*", "", (ROOT / program.source).read_text())
    command = ["g++", "-E", "-P", "-x", "c++", *(f"-D{name}={value}" for name, value in versions.items()), "-"]
    kept = subprocess.run(command, input=source, capture_output=True, text=True, check=True).stdout
    return [checking.examples_by_name()[program.family, name] for name in re.findall(r"\bEXAMPLE\(\s*(\w+)", kept)]


def each_example(wanted):
    cases = [
        pytest.param(
            program,
            example,
            id=f"{program.family}-{program.toolkit}-{example.name}",
            marks=[pytest.mark.alone] if "alone" in example.needs else [],
        )
        for program in all_programs("examples")
        for example in examples_of(program)
        if wanted(example)
    ]
    return pytest.mark.parametrize(("program", "example"), cases)


@functools.lru_cache(2)
def recorded_files(program):
    path = EXAMPLE_FIXTURES / f"{program.family}-{program.toolkit}.tar.xz"
    return read_fixture(path) if path.exists() else {}


def recorded_run(program, example, form, tmp_path):
    folder = tmp_path / example.name / form
    folder.mkdir(parents=True)
    for name, content in recorded_files(program).items():
        if name.startswith(f"{example.name}/{form}/"):
            (tmp_path / name).write_bytes(content)
    assert any(folder.iterdir()), f"the {form} has no recording from a real GPU: see 'Adding a rule' in CONTRIBUTING.md"
    return RecordedRun(folder)


executable = functools.cache(Program.built)


def check_live(program, example, form, **variables):
    arguments = [example.name] if form == "mistake" else [example.name, "fixed"]
    if "-lcuda" in program.directive("FLAGS") and "CUWHY_SIMULATE" in variables:
        variables["LD_PRELOAD"] = f"{LIBRARY} {STAND_IN_DRIVER}"
    if NEEDS_LIBRARIES & set(example.needs):
        variables |= {"LD_PRELOAD": f"{LIBRARY} {LIBRARIES}", "LD_LIBRARY_PATH": toolkit("libraries") / "lib64"}
    run = traced(executable(program, form == "mistake"), *arguments, **variables_in(example.needs), **variables)
    problem = checking.problem(example, form, run.status, run.stdout, run.reports)
    assert problem is None, f"{form}: {problem}\n{run.stderr}"


def outline(reports):
    return [
        (each["api"], each["error"], each["count"], place(each["site"]), [place(seen) for seen in each["seen_at"]])
        for each in failures_in(reports)
    ]


def outline_of_findings(reports):
    return [(rule_of(each), each["count"], place(each["site"])) for each in findings_in(reports)]


def calls_by_thread(traces, needs):
    sequences = {}
    for process, trace in enumerate(traces):
        for record in map(json.loads, trace.read_text().splitlines()):
            if record["type"] == "call":
                result = record.get("error")
                if result and "wild" in needs:
                    result = result["name"] == "cudaSuccess"
                sequences.setdefault((process, record["thread"]), []).append((record["api"], result))
    # How many calls it takes to fill a GPU depends on the memory of the one that was recorded.
    if "alone" in needs:
        return {thread: list(dict.fromkeys(map(str, calls))) for thread, calls in sequences.items()}
    return sequences


@each_example(lambda example: example.tested_with == "gpu")
def test_recorded(program, example, tmp_path):
    for form in FORMS:
        run = recorded_run(program, example, form, tmp_path)
        reports = run.replayed(COMMAND)
        for report in reports:
            report_validator().validate(report)
        problem = checking.problem(example, form, run.status, run.stdout, reports)
        assert problem is None, f"{form}: {problem}"
        live = run.live_reports()
        assert outline(reports) == outline(live)
        # A recording may be older than findings.
        if findings_in(live):
            assert outline_of_findings(reports) == outline_of_findings(live)


@each_example(lambda example: simulated_forms(example.needs))
def test_simulated(program, example, tmp_path):
    gpus = example.need("simulate")
    forms = simulated_forms(example.needs)
    for form in forms:
        (tmp_path / form).mkdir()
        check_live(program, example, form, CUWHY_SIMULATE=gpus or "h100", CUWHY_TRACE=tmp_path / form / "%p.jsonl")
    for form in [] if gpus else forms:
        simulated = calls_by_thread(checking.by_process(tmp_path / form, "*.jsonl"), example.needs)
        assert simulated
        assert simulated == calls_by_thread(recorded_run(program, example, form, tmp_path).traces, example.needs), form


@functools.cache
def other_capabilities():
    """Of this machine's GPUs. Empty also where nvidia-smi cannot tell."""
    query = "nvidia-smi --query-gpu=compute_cap --format=csv,noheader"
    answer = subprocess.run(query, shell=True, capture_output=True, text=True).stdout
    return set(re.findall(r"(?m)^\d+\.\d+$", answer)) - {RECORDED_CAPABILITY}


@pytest.mark.gpu
@each_example(lambda example: example.tested_with == "gpu")
def test_on_a_real_gpu(program, example):
    if other_capabilities():
        pytest.skip(f"the examples are written for compute capability {RECORDED_CAPABILITY}")
    for form in FORMS:
        check_live(program, example, form)


@pytest.mark.parametrize("program", all_programs("examples"), ids=lambda each: f"{each.family}-{each.toolkit}")
def test_the_source_is_read_as_the_compiler_reads_it(program):
    fields = ("name", "rule", "mentions", "needs")
    read = [{field: getattr(example, field) for field in fields} for example in examples_of(program)]
    assert read == listed_examples(executable(program, False))
