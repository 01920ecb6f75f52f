"""The outside cases of the driver and the libraries, replayed from a real GPU's traces. See support/cases.py."""

import functools
import json
import re

import pytest
from recording.archives import read_fixture
from recording.checking import LONGEST_EXPLANATION, place, rule_of, wording
from support.cases import FIXTURES, RECORDED_SETS
from support.running import checked_report, cuwhy


@functools.cache
def recorded():
    return {name: data for each in RECORDED_SETS for name, data in read_fixture(FIXTURES / f"{each}.tar.xz").items()}


each_case = pytest.mark.parametrize("name", sorted({path.partition("/")[0] for path in recorded()}))


def replayed(name, form):
    report = checked_report(cuwhy("analyze", "--format", "json", "-", stdin=text_of(name, f"{form}.jsonl")).stdout)
    assert report["mode"] == "real"
    return report


def text_of(name, file):
    return recorded()[f"{name}/{file}"].decode()


def outline(report):
    return [(each["api"], each["error"], place(each["site"]), rule_of(each)) for each in report["failures"]]


@each_case
def test_a_mistake_has_its_error_its_line_and_its_cause(name):
    wanted, report = json.loads(text_of(name, "wanted.json")), replayed(name, "mistake")
    (failure,) = report["failures"]
    (seen_at, error), *_ = re.findall(r"(?m)^result (\S+) (\S+)$", text_of(name, "mistake.stdout"))
    assert error in map(str, failure["error"].values())
    # A fault has no marked line, since any later call may meet it.
    assert place(failure["site"]) == wanted["line"] or not wanted["line"]
    assert seen_at in map(place, [failure["site"], *failure["seen_at"]])
    text = wording(failure["causes"][0])
    assert len(text) <= LONGEST_EXPLANATION
    assert not [mention for mention in wanted["mentions"] if not re.search(mention, text, re.I)], text
    assert outline(report) == outline(json.loads(text_of(name, "mistake.json")))


@each_case
def test_a_repair_is_clean(name):
    report = replayed(name, "repair")
    assert (report["verdict"], report["failures"], report["findings"]) == ("clean", [], [])
    assert report["calls"] > 0
