"""cuwhy run where a process, a file or a typed word could be lost without a sign."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.player import SOURCE, flat, player, run_player
from support.programs import build
from support.running import COMMAND, LIBRARY, checked_report, cuwhy

H100 = ("--simulate", "h100")


def gap_kinds(report):
    return [gap["kind"] for gap in report["gaps"]]


def watched_run(folder, child, between_looks=lambda _: None, options=()):
    """A traced process, then `child`, which is stopped once cuwhy has looked at the run's processes a few times."""
    command = [COMMAND, "run", *options, "--report", folder / "r.json", "--", "sh", "-c"]
    script = f"{player()} version; {child} ready sleep=600 & read line; kill $!; wait"
    with subprocess.Popen([*command, script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as running:
        assert running.stdout.readline() == b"ready\n"

        def sleeps():
            status = Path(f"/proc/{running.pid}/status").read_text()
            return int(status.split("\nvoluntary_ctxt_switches:")[1].split()[0])

        # Its pace follows the machine's load, so a fixed time would not do.
        for _ in range(2):
            start = sleeps()
            while sleeps() < start + 4:
                with pytest.raises(subprocess.TimeoutExpired):
                    running.wait(0.05)
            between_looks(running)
        running.communicate(b"\n", timeout=60)
    return running.returncode, checked_report((folder / "r.json").read_text())


@pytest.mark.parametrize("shared", [False, True])
def test_a_cuda_process_without_the_library_is_a_gap(tmp_path, shared):
    program = build(SOURCE, shared=shared)
    status, report = watched_run(tmp_path, f"env -u LD_PRELOAD {program}")
    assert (status, report["calls"], gap_kinds(report)) == (3, 1, ["not-traced"])
    assert report["gaps"][0]["text"].startswith(f"{program.resolve()} holds a CUDA runtime")


def test_processes_may_be_left_untraced_on_purpose_but_not_all_of_them(tmp_path):
    assert watched_run(tmp_path, f"env -u LD_PRELOAD {player()}", options=["--allow-untraced"])[0] == 0
    assert cuwhy("run", "--allow-untraced", "--", "env", "-u", "LD_PRELOAD", player(), "version").status == 3


def test_other_processes_are_no_gap(tmp_path):
    assert watched_run(tmp_path, "env -i sh -c 'echo ready; exec sleep 600'")[0] == 0
    assert watched_run(tmp_path, player())[0] == 0


def test_a_process_that_only_reads_the_runtimes_file_is_no_gap(tmp_path):
    """As a linker does, under a build tool that clears the environment."""
    (tmp_path / "libcudart.so").write_text("to be linked")
    (tmp_path / "linker.py").write_text(
        f"import mmap, time; file = open('{tmp_path}/libcudart.so', 'r+b'); mapped = mmap.mmap(file.fileno(), 0); "
        "print('ready', flush=True); time.sleep(600)"
    )
    assert watched_run(tmp_path, f"env -i {sys.executable} {tmp_path}/linker.py")[0] == 0


def test_a_process_that_wrote_over_its_environment_is_no_gap(tmp_path):
    """As setproctitle does. Its mappings show the library."""
    assert watched_run(tmp_path, f"{player()} retitle")[0] == 0


def test_a_traced_process_is_read_only_once(tmp_path):
    """Reading a process that is stuck in the driver can block, and --timeout would never come."""
    read = []

    def count_bytes(running):
        read.append(int(Path(f"/proc/{running.pid}/io").read_text().split()[1]))

    size = 100_000
    padding = " ".join(f"PAD{index}=$(printf %0{size}d 0)" for index in range(10))
    assert watched_run(tmp_path, f"env {padding} {player()}", count_bytes)[0] == 0
    # Each look also reads a line about every process of the machine.
    lines = 6 * len(list(Path("/proc").glob("[0-9]*")))
    assert read[1] - read[0] < 10 * size + 400 * lines


def test_a_process_that_drops_the_library_later_is_a_gap(tmp_path):
    go = tmp_path / "go"
    os.mkfifo(go)
    again = f"echo ready; read line < {go}; exec env -u LD_PRELOAD {player()} ready sleep=600"

    def let_it_go_on(running):
        if go.exists():
            go.write_text("\n")
            go.unlink()
            assert running.stdout.readline() == b"ready\n"

    assert gap_kinds(watched_run(tmp_path, f"sh -c '{again}'", let_it_go_on)[1]) == ["not-traced"]


def test_a_process_that_cannot_write_its_report_is_a_gap(tmp_path):
    script = f"{player()} version; ulimit -f 0; {player()} device"
    result = run_player(tmp_path, "-c", script, program="sh")
    assert (result.status, gap_kinds(result.report)) == (3, ["unreadable-report"])
    assert "could not write its report" in flat(result.stderr)


def test_reports_that_the_program_removed_are_a_gap(tmp_path):
    script = f'{player()} version; rm -r "${{CUWHY_REPORT%/*}}"'
    result = run_player(tmp_path, "-c", script, program="sh", options=["--trace", tmp_path / "trace"])
    assert (result.status, gap_kinds(result.report)) == (3, ["unreadable-report"])
    assert "set TMPDIR" in flat(result.stderr)
    assert "from an earlier run" not in flat(result.stderr)


def test_an_inherited_copy_of_the_library_gives_way(tmp_path):
    inherited = f"{tmp_path}/gone/libcuwhy.so libm.so.6"
    assert cuwhy("run", "--", "printenv", "LD_PRELOAD", LD_PRELOAD=inherited).stdout == f"libm.so.6:{LIBRARY}\n"


def test_no_output_replaces_a_profile(tmp_path):
    profile = cuwhy("gpus", "t4", "--json").stdout
    (tmp_path / "mine.json").write_text(profile)
    for option in ("--report", "--trace"):
        result = cuwhy("run", "--simulate", "h100,mine.json", option, "mine.json", "--", "true", cwd=tmp_path)
        assert result.status == 125
    assert (tmp_path / "mine.json").read_text() == profile


@pytest.mark.parametrize(("name", "setting"), [("mine.json", "mine.json,h100"), ("a,b.json", "a,b.json")])
def test_a_comma_in_a_profiles_path_does_not_end_the_simulation(tmp_path, name, setting):
    folder = tmp_path / "x,y"
    folder.mkdir()
    (folder / name).write_text(cuwhy("gpus", "t4", "--json").stdout)
    script = f"cd /; exec {player()} allocate"
    result = run_player(tmp_path, "-c", script, program="sh", options=["--simulate", setting], cwd=folder)
    assert result.status == 0, result.stderr
    assert "T4" in result.report["devices"][0]["name"]


def test_a_path_that_comes_out_empty_is_refused():
    result = cuwhy("run", "--junit", "%q{NOT_SET}", "--", "true", NOT_SET=None)
    assert result.status == 125
    assert "the variable is not set" in result.stderr


@pytest.mark.parametrize(
    ("words", "written"),
    [
        (["--trace", "t.jsonl", "PLAYER", "version"], "t.jsonl"),
        (["--trace", "true", "--", "PLAYER", "version"], "true"),
        (["--trace", "env", "PLAYER", "version", "--"], "cuwhy-*.jsonl"),
        (["--trace", "%q{FOLDER}/t", "--", "PLAYER", "version"], "t"),
    ],
)
def test_the_word_after_trace_is_told_from_the_program(tmp_path, words, written):
    result = cuwhy("run", *(player() if word == "PLAYER" else word for word in words), cwd=tmp_path, FOLDER=tmp_path)
    assert result.status == 0, result.stderr
    [trace] = tmp_path.iterdir()
    assert trace.match(written)


def test_a_trace_goes_to_standard_output():
    trace = cuwhy("run", *H100, "--trace", "-", "--", player(), "rows").stdout
    assert "copy.rows-exceed-array" in cuwhy("analyze", "-", stdin=trace).stdout


def test_each_gpu_keeps_its_trace_when_the_name_only_looks_like_a_pid(tmp_path):
    cuwhy("run", *H100, "--simulate", "a100", "--trace", "%%p", "--", player(), "version", cwd=tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["%p.1", "%p.2"]


def test_a_run_that_wrote_no_trace_says_so(tmp_path):
    assert "is from an earlier run" in flat(cuwhy("run", "--trace", "t", "--", "true", cwd=tmp_path).stderr)


@pytest.mark.parametrize(
    ("program", "hint"), [("CUDA_VISIBLE_DEVICES=0", "put `env` before it"), ("sleep 1", "a word of its own")]
)
def test_a_shell_habit_is_helped_along(program, hint):
    result = cuwhy("run", "--", program, "true")
    assert result.status == 127
    assert hint in result.stderr
