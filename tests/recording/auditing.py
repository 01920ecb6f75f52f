"""Runs the audit tool over the generators' traces, and makes the table of docs/testing.md."""

import json
import subprocess
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

COLUMNS = ["generated", "failed", "proven", "likely", "wrong_error", "missed", "false", "undeclared"]
HEADINGS = ["Family", "Runtime", "Calls", "Failing", "Proven", "Likely", "Wrong error", "Missed", "False", "Explained"]


def generator_traces(recording: Path, kind: str) -> dict[tuple[str, str], list[Path]]:
    """By family and toolkit."""
    folders = sorted(recording.glob(f"{kind}/*/*"))
    return {(folder.parent.name, folder.name): sorted(folder.glob("trace-*")) for folder in folders}


def counts(tool: Path, traces: Iterable[Path]) -> Counter[str]:
    audited = subprocess.run([tool, "--json", *traces], stdout=subprocess.PIPE, text=True)
    if audited.returncode > 1:
        raise subprocess.CalledProcessError(audited.returncode, tool)
    result = json.loads(audited.stdout)
    return Counter({column: result[column] for column in COLUMNS})


def percent(part: int, whole: int, digits: int) -> str:
    """Rounds down, so that only all is 100%."""
    return f"{part * 100 * 10**digits // whole / 10**digits:.{digits}f}%" if whole else "-"


def table(results: dict[tuple[str, str], Counter[str]]) -> str:
    rows = [HEADINGS, ["---", "---", *["---:"] * (len(HEADINGS) - 2)]]
    total: Counter[str] = sum(results.values(), Counter())
    for label, count in (results | {("**all**", ""): total}).items():
        rows.append(
            [
                *label,
                f"{count['generated']:,}",
                f"{count['failed']:,} ({percent(count['failed'], count['generated'], 0)})",
                *(f"{count[column]:,}" for column in ("proven", "likely", "wrong_error", "missed", "false")),
                percent(count["proven"] + count["likely"], count["failed"], 2),
            ]
        )
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
