"""The program that the command's tests run, and what they share."""

import json
import os
import pty
import subprocess

from support.programs import ROOT, build, line_ending
from support.running import COMMAND, checked_report, cuwhy

SOURCE = "test_programs/command/player.cu"
FORMATS = ROOT / "tests/fixtures/formats"


def player():
    return build(SOURCE)


def members(value):
    """The path of each member of some JSON."""
    if isinstance(value, list):
        return {path for item in value for path in members(item)}
    if isinstance(value, dict):
        return {(key, *path) for key, item in value.items() for path in {(), *members(item)}}
    return set()


def line_of(comment):
    return line_ending(SOURCE, f"// {comment}")


def run_player(folder, *steps, options=(), program=None, **variables):
    """`cuwhy run` with a merged report, which the result holds."""
    path = folder / "report.json"
    result = cuwhy("run", "--report", path, *options, "--", program or player(), *steps, **variables)
    result.reports = [checked_report(path.read_text())]
    return result


def sample_report():
    return json.loads((FORMATS / "report-1.json").read_text())


def shown(report, format_name, *options):
    result = cuwhy("show", "-", "--format", format_name, *options, stdin=json.dumps(report))
    assert result.status == 0, result.stderr
    return result.stdout


def flat(text):
    """With no line breaks, which depend on the length of paths."""
    return " ".join(text.split())


def on_terminal(*arguments, **variables):
    """All that cuwhy writes when its output and its errors go to a terminal."""
    ours, theirs = pty.openpty()
    environment = {"PATH": os.environ["PATH"], "TERM": "xterm", **variables}
    with subprocess.Popen([COMMAND, *arguments], stdout=theirs, stderr=theirs, env=environment, cwd=ROOT):
        os.close(theirs)
        output = b""
        try:
            while block := os.read(ours, 65536):
                output += block
        except OSError:  # how a terminal says that its other end is closed
            os.close(ours)
    return output.decode()
