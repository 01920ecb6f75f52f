"""Runs each GoogleTest case in tests/unit as a test of its own."""

import re

import pytest
from support.programs import ROOT
from support.running import BUILD, run

CASES = [
    f"{suite}.{name}"
    for source in sorted((ROOT / "tests/unit").glob("*.cpp"))
    for suite, name in re.findall(r"^TEST(?:_F)?\((\w+),\s*(\w+)\)", source.read_text(), re.M)
]


@pytest.mark.parametrize("case", CASES)
def test_unit(case):
    result = run(BUILD / "tests/unit/unit_tests", f"--gtest_filter={case}")
    assert "[  PASSED  ] 1 test." in result.stdout, result.stdout + result.stderr


def test_every_case_is_run():
    listed = run(BUILD / "tests/unit/unit_tests", "--gtest_list_tests").stdout
    assert len(re.findall(r"^  \w", listed, re.M)) == len(CASES)
