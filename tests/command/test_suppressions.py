"""The suppression file, put to the sample report: a copy in upload_frame, then a fill in clear_samples."""

import json
import random

import pytest
from support.player import FORMATS, flat, sample_report
from support.running import cuwhy


def applied(folder, text, report=None):
    (folder / "s.supp").write_bytes(text if isinstance(text, bytes) else text.encode())
    return cuwhy(
        "show", "-", "--suppress", "s.supp", "--format", "json", stdin=json.dumps(report or sample_report()), cwd=folder
    )


def marks(result):
    assert result.status == 0, result.stderr
    return [failure["suppressed"] for failure in json.loads(result.stdout)["failures"]][:2]


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        ("rule = copy.rows-exceed-array", [True, False]),
        ("call = cudaMemset", [False, True]),
        ("call = cudaMem*", [True, True]),
        ("error = cudaErrorInvalidValue", [True, True]),
        ("error = cudaErrorInvalidValue\nfunction = clear_samples", [False, True]),
        ("call = cudaMemset\nfunction = upload_frame", [False, False]),
        ("function = upload", [False, False]),
        ("function = upload_fram?", [True, False]),
        (r"function = upload\*", [False, False]),
        ("function = main", [False, False]),
        ("caller = main", [True, True]),
        ("module = player", [True, True]),
        ("module = layer", [False, False]),
        ("file = command/player.cu", [True, True]),
        ("file = and/player.cu", [False, False]),
        ("  CALL\t:  'cudamemset'  # a comment", [False, True]),
        ("call = cudaMemset\n[another] # [sic]\nfunction = upload_frame", [True, True]),
    ],
)
def test_matching(tmp_path, conditions, expected):
    assert marks(applied(tmp_path, f"[known]\n{conditions}")) == expected


@pytest.mark.parametrize("ending", ["\r\n", "\r", " \n\n"])
def test_line_endings_a_bom_and_joined_files(tmp_path, ending):
    text = "\ufeff" + (FORMATS / "suppressions-1.supp").read_text().replace("\n", ending)
    assert marks(applied(tmp_path, text * 2)) == [True, True]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[a]\r\n\r\nfuncton = f", 's.supp:3: there is no key "functon"; did you mean function?'),
        ("[a]\ncall = cudaMemsett", 's.supp:2: there is no call "cudaMemsett"; did you mean cudaMemset?'),
        ("[a]\nerror = cudaErrorInvalidValeu", "did you mean cudaErrorInvalidValue?"),
        ("[a]\nrule = copy.row-exceed-array", "did you mean copy.rows-exceed-array?"),
        ("[a]\n[b]\ncall = cudaFree", "s.supp:1: the entry has no condition"),
        ("call = cudaFree", "s.supp:1: an entry starts with its title"),
        ("[a]\ncall = cudaFree\ncall = cudaMalloc", 's.supp:3: the entry already has "call"'),
        ("[a]\ncall =", "has no value"),
        ("[a] call = cudaFree", "a line of its own"),
        ("[a\n", "closing ]"),
        ("[a]\ncudaFree", '"key = value" is expected'),
        ("version = 2", "for a newer cuwhy"),
        ("[a]".encode("utf-16"), "UTF-16"),
        pytest.param("#" * 5000, "longer than 4096", id="long line"),
        pytest.param("\n" * (2 << 20), "1 MiB", id="large file"),
    ],
)
def test_mistakes(tmp_path, text, message):
    result = applied(tmp_path, text)
    assert result.status == 125
    assert message in result.stderr


def test_unused_entries_are_named(tmp_path):
    report = json.loads(applied(tmp_path, "[used]\ncall = cudaMemset\n[stale]\ncall = cudaFree\n").stdout)
    assert [note for note in report["notes"] if "unused" in note] == ["unused suppression [stale] at s.supp:3."]
    assert "(1 more suppressed)" in flat(cuwhy("show", "-", stdin=json.dumps(report)).stdout)


def test_no_break_spaces_from_a_web_page_are_spaces(tmp_path):
    text = "version = 1\n  [known] # why\n  function = clear_samples # why\n".replace(" ", "\xa0")
    assert marks(applied(tmp_path, text)) == [False, True]


def test_new_entries_can_be_added_to_a_file_with_no_last_newline(tmp_path):
    old = "[known]\nfunction = upload_frame"
    new = cuwhy("suppress", "--new", "-", stdin=applied(tmp_path, old).stdout).stdout
    both = applied(tmp_path, old + new)
    assert marks(both) == [True, True]
    assert cuwhy("suppress", "--new", "-", stdin=both.stdout).stdout == ""


def test_a_printed_entry_matches_its_failure_and_no_other(tmp_path):
    chance = random.Random(3)
    pieces = [*"*?#\"'\\[]=: \t\né", " #", "operator()", "{lambda()#1}", "a<b, c*>", "\x1b", "\u202e"]
    for _ in range(25):
        report = sample_report()
        first = report["failures"][0]
        name = "".join(chance.choices(pieces, k=chance.randint(1, 6)))
        first["site"]["function"] = name
        report["failures"] = [first]
        text = cuwhy("suppress", "-", stdin=json.dumps(report)).stdout
        other = name.replace("*", "xy").replace("?", "z") if set(name) & set("*?") else name + "x"
        report["failures"].append(first | {"site": first["site"] | {"function": other}})
        assert marks(applied(tmp_path, text, report)) == [True, False], text
