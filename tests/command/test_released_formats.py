"""Files that a release wrote must open whole in every later one. Never write these fixtures again: add new ones.

The python-retry files are by 0.2.0; those of TRACES_OF_0_3, the aftermath's and the doctor's by 0.3.0; and
the rest by 0.1.0.
"""

import json
import lzma
import re

import pytest
from support.machines import NO_UVM, RELEASE, failing_driver, installed, machine, working_driver
from support.player import FORMATS, members, player
from support.running import checked_report, cuwhy

TRACES_OF_0_3 = [f"{kind}-trace-1" for kind in ("kernel", "module", "blas", "machine", "unlisted")]


def kept(name):
    return json.loads((FORMATS / name).read_text())


def answer(*arguments):
    result = cuwhy(*arguments)
    assert result.status == 0, result.stderr
    return result.stdout


def like(old, new):
    """`new` without the members that later releases have added."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: like(old[key], value) for key, value in new.items() if key in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(like, old, new))
    return new


def without_wording(value):
    """Explanations may improve; what they rest on may not be lost."""
    if isinstance(value, dict):
        wording = ("summary", "evidence", "fix", "figure", "text", "note")
        return {key: without_wording(item) for key, item in value.items() if key not in wording}
    return list(map(without_wording, value)) if isinstance(value, list) else value


@pytest.mark.parametrize(
    "name",
    [
        "report-1.json",
        "run-report-1.json",
        *(f"{name}.report.json" for name in ["varied-trace-1", "python-retry-trace-1", *TRACES_OF_0_3, "aftermath-1"]),
    ],
)
def test_a_report(name):
    assert like(kept(name), checked_report(answer("show", FORMATS / name, "--format", "json"))) == kept(name)
    for format_name in ("text", "sarif", "junit", "html"):
        text = answer("show", FORMATS / name, "--format", format_name)
        entries = kept(name)["failures"] + kept(name).get("findings", [])
        assert entries and all(entry.get("title", entry["api"]) in text for entry in entries)


@pytest.mark.parametrize(
    ("trace", "report"),
    [
        ("trace-1.jsonl", "report-1.json"),
        ("varied-trace-1.jsonl", "varied-trace-1.report.json"),
        ("fork-trace-1.jsonl", "fork-trace-1.report.json"),
        ("python-retry-trace-1.jsonl", "python-retry-trace-1.report.json"),
        *((f"{name}.jsonl", f"{name}.report.json") for name in TRACES_OF_0_3),
    ],
)
def test_a_trace(trace, report):
    old = without_wording(kept(report))
    assert like(old, checked_report(answer("analyze", FORMATS / trace, "--format", "json"))) == old
    records = map(json.loads, (FORMATS / trace).read_text().splitlines())
    printed = re.findall(r"^\[\d+\] _*(\w+)\(", answer("trace", FORMATS / trace, "--all"), re.MULTILINE)
    assert printed == [record["api"] for record in records if record["type"] in ("call", "registration")]


def test_an_aftermath_with_its_dump(tmp_path):
    (tmp_path / "dump").write_bytes(lzma.decompress((FORMATS / "aftermath-1.core.xz").read_bytes()))
    new = answer("analyze", FORMATS / "aftermath-1.jsonl", "--dump", tmp_path / "dump", "--format", "json")
    old = without_wording(kept("aftermath-1.report.json"))
    assert like(old, checked_report(new)) == old


def test_the_doctor_keeps_its_members(tmp_path):
    broken = installed(failing_driver(999), tmp_path / f"broken/libcuda.so.{RELEASE}")
    for name, changes, driver, program in [
        ("doctor-1.json", {}, working_driver(tmp_path), [player()]),
        ("doctor-failing-1.json", NO_UVM, broken, []),
    ]:
        variables = machine(tmp_path / name, changes) | {"LD_LIBRARY_PATH": driver}
        old, new = kept(name), json.loads(cuwhy("doctor", "--json", *program, **variables).stdout)
        assert [new[key] for key in ("schema", "starts", "error")] == [old["schema"], old["starts"], old["error"]]
        assert members(old) <= members(new)


def test_a_suppression_file():
    options = ["--suppress", FORMATS / "suppressions-1.supp", "--check", "--format", "json"]
    report = json.loads(answer("analyze", FORMATS / "trace-1.jsonl", *options))
    assert [failure["suppressed"] for failure in report["failures"]] == [True, True]
    assert not [note for note in report["notes"] if "unused" in note]


def test_a_profile():
    old = kept("profile-1.json")
    assert like(old, json.loads(answer("profile", FORMATS / "profile-1.json"))) == old


def test_the_rules_keep_their_members():
    """tests/binding/test_inspect.py does the same for inspect-1.json."""
    old = kept("rules-1.json")
    new = json.loads(answer("explain", old["rules"][0]["id"], "--format", "json"))
    [old_rule], [new_rule] = old["rules"], new["rules"]
    assert (new["schema"], new_rule["errors"]) == (old["schema"], old_rule["errors"])
    assert set(old_rule) <= set(new_rule) and set(old_rule["example"]) <= set(new_rule["example"])
