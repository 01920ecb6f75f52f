"""cuwhy run --locate, with a stand-in for the driver's part."""

import json
import random
import sys

import pytest
from support.linking import shared_runtime
from support.programs import ROOT, build, line_ending
from support.running import cuwhy
from support.staged_faults import SOURCE, access_dump, dumping_driver, ended, in_simulation, line_of, run_located, scene

SCRIPT = ROOT / "test_programs/frameworks/launches_from_python.py"


def null_dump(**options):
    return access_dump("fill", (1, 64), [0, 0], "STG", {thread: 4 * thread for thread in range(32)}, **options)


@pytest.fixture
def dump(tmp_path):
    (tmp_path / "dump").write_bytes(null_dump())
    return tmp_path / "dump"


def notes(result):
    return [note for note in result.report["notes"] if "not located" in note]


def test_there_is_one_failure_and_nothing_is_left(tmp_path, dump):
    (tmp_path / "temporary").mkdir()
    result = run_located(tmp_path, scene("null_argument"), DUMP=dump, TMPDIR=tmp_path / "temporary")
    (failure,) = result.failures
    assert failure["in_kernel"]["site"]["line"] == line_of("fault: fill")
    assert (result.report["findings"], notes(result)) == ([], [])
    assert "cuwhy: kernel fill wrote through a null pointer (cudaErrorIllegalAddress)" in result.stderr
    assert list((tmp_path / "temporary").iterdir()) == []


def test_a_kept_dump_is_read_again_with_either_trace(tmp_path, dump):
    options = ["--keep-dumps", tmp_path / "100% kept", "--trace", tmp_path / "trace"]
    result = run_located(tmp_path, scene("null_argument"), *options, DUMP=dump)
    (kept,) = tmp_path.glob("100% kept/*/*.core")
    assert kept.parent.stat().st_mode & 0o077 == 0
    for trace in (kept.with_suffix(".jsonl"), tmp_path / "trace"):
        (failure,) = json.loads(cuwhy("analyze", "--dump", kept, trace, "--format", "json").stdout)["failures"]
        assert failure == {key: value for key, value in result.failures[0].items() if key != "processes"}


def test_a_located_fault_can_be_suppressed_and_written_in_each_format(tmp_path, dump):
    outputs = [part for name in ("sarif", "junit", "html") for part in (f"--{name}", tmp_path / name)]
    run_located(tmp_path, scene("null_argument"), *outputs, DUMP=dump)
    assert all("through a null pointer" in (tmp_path / name).read_text() for name in ("sarif", "junit", "html"))
    (tmp_path / "known").write_text(cuwhy("suppress", tmp_path / "report.json").stdout)
    assert run_located(tmp_path, scene("null_argument"), "--suppress", tmp_path / "known", DUMP=dump).failures[0][
        "suppressed"
    ]


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (None, "the driver wrote no core dump"),
        (lambda: null_dump()[:20_000], "cut short"),
        (lambda: b"", "not an ELF file"),
        (lambda: null_dump(entry_size=24), "another layout"),
        (lambda: null_dump(exception=0), "no kernel at fault"),
    ],
)
def test_a_dump_that_cannot_be_used_leaves_the_guess_and_one_note(tmp_path, dump, damage, reason):
    if damage:
        dump.write_bytes(damage())
    result = run_located(tmp_path, scene("host_argument"), DUMP=dump if damage else None)
    assert [failure["causes"][0]["rule"] for failure in result.failures] == ["fault.host-argument"]
    (note,) = notes(result)
    assert reason in note


def test_the_guess_claims_no_kind_of_fault(tmp_path):
    (failure,) = run_located(tmp_path, scene("assert")).failures
    assert failure["causes"][0]["summary"] == "check made a bad access, failed an assert or met another fault."


@pytest.mark.parametrize("name", ["mine [1].%p.%t", "mine"])
def test_the_users_own_file_is_read_and_stays(tmp_path, dump, name):
    result = run_located(tmp_path, scene("null_argument"), DUMP=dump, CUDA_COREDUMP_FILE=tmp_path / name)
    assert result.failures[0]["causes"][0]["rule"] == "kernel.null-pointer"
    assert len(list(tmp_path.glob("mine*"))) == 1
    # The next run writes none, and the old one is not taken for its own.
    again = run_located(tmp_path, scene("null_argument"), CUDA_COREDUMP_FILE=tmp_path / name)
    assert "in_kernel" not in again.failures[0] and "CUDA_COREDUMP_FILE" in notes(again)[0]


def test_dumps_that_the_user_has_turned_on_go_where_the_driver_puts_them(tmp_path, dump):
    result = run_located(tmp_path, scene("null_argument"), DUMP=dump, CUDA_ENABLE_COREDUMP_ON_EXCEPTION=1, cwd=tmp_path)
    assert "in_kernel" in result.failures[0] and len(list(tmp_path.glob("core_*.nvcudmp"))) == 1


def test_only_locate_arms_a_dump_and_the_users_flags_stay():
    def variables(*options, **set_by_user):
        lines = cuwhy("run", *options, "--", "env", **set_by_user).stdout.splitlines()
        return dict(line.split("=", 1) for line in lines if line.startswith("CUDA_") and "COREDUMP" in line)

    assert variables() == variables("--locate", "--simulate", "t4") == {}
    flags = variables("--locate")["CUDA_COREDUMP_GENERATION_FLAGS"]
    assert "skip_global_memory" in flags and "skip_constbank_memory" in flags and "skip_abort" not in flags
    assert variables("--locate", CUDA_COREDUMP_GENERATION_FLAGS="x")["CUDA_COREDUMP_GENERATION_FLAGS"] == "x"
    refused = cuwhy("run", "--locate", "--", "true", CUDA_ENABLE_COREDUMP_ON_EXCEPTION=0)
    assert refused.status == 125 and "CUDA_ENABLE_COREDUMP_ON_EXCEPTION=0" in refused.stderr


@pytest.mark.parametrize("handler", [[], ["-X", "faulthandler"]])
def test_a_launch_from_python_has_its_line(tmp_path, dump, handler):
    command = in_simulation(sys.executable, *handler, SCRIPT, build(SOURCE, "13.0", "-ptx"), dumping_driver())
    result = run_located(tmp_path, command, DUMP=dump)
    (failure,) = result.failures
    assert [site["line"] for site in failure["python_stack"]][-1] == line_ending(SCRIPT, "# null")
    assert ("Fatal Python error: Aborted" in result.stderr) == bool(handler)


def test_the_programs_own_abort_is_no_fault(tmp_path):
    script = f"import ctypes, os; ctypes.CDLL('{shared_runtime('13.0')}').cudaFree(None); os.abort()"
    assert run_located(tmp_path, in_simulation(sys.executable, "-c", script)).failures == []


def test_damaged_dumps_never_crash_the_reader(tmp_path):
    process, whole, chance = ended(tmp_path, "null_argument"), null_dump(), random.Random(15)
    rules = set()
    for _ in range(60):
        dump = bytearray(whole)
        for _ in range(chance.choice([2, 40, 400])):
            dump[chance.randrange(len(dump))] = chance.choice([0, 1, 0x80, 0xFF])
        (failure,) = process.locate(bytes(dump))["failures"]
        rules.add(failure["causes"][0]["rule"])
    assert {"kernel.null-pointer", "fault.null-argument"} <= rules
