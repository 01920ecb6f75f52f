#!/usr/bin/env python3
"""rule_docs.py CUWHY FOLDER: writes the rule reference as Markdown, from what `cuwhy explain` knows."""

import json
import re
import subprocess
import sys
import textwrap
from collections import defaultdict
from pathlib import Path
from typing import Any

Rule = dict[str, Any]

NOTICE = "<!-- Made by scripts/rule-docs from analyzers/*/rules.md and test_programs/examples. Do not edit. -->"

MARKS = {
    "gpu": " Tested on a real GPU.",
    "simulation": " **Tested only by simulation.**",
    "stand-in driver": " **Tested only with a stand-in for the driver.**",
    "real library": " **Tested with the real library, and no GPU.**",
    "stand-in library": " **Tested only with a stand-in for the library.**",
}

INTRODUCTION = """\
An explanation names its rule in brackets. `cuwhy explain RULE` prints that rule's section of these pages, and
`cuwhy explain ERROR` lists the rules behind an error, given by name, number or message. `--format json` gives the same
as data (`cuwhy-rules/1`).

The examples are the tested programs, without their error checks. Their helpers do what the names say: `device_buffer`
calls `cudaMalloc`, `host_buffer` `calloc`, `array_of` `cudaMallocArray` and `volume_of` `cudaMalloc3DArray`. Where a
rule has several errors, the call and the runtime's version decide between them.

A mistake for which no call fails is a finding. The `kernel.*` rules need `cuwhy run --simulate GPU`, which runs the
kernels, or for a fault on a GPU `cuwhy run --locate`. For their examples a real GPU decided whether the program sees an
error, and which."""


def link(rule: Rule) -> str:
    return f"[{rule['id']}]({rule['family']}.md#{re.sub(r'[^a-z0-9_-]', '', rule['id'])})"


def outcome(rule: Rule) -> str:
    if not rule["errors"]:
        return "Gives no error: it is reported as a finding."
    condition = " where a GPU would stop the kernel" if rule["id"].startswith("kernel.") else ""
    return f"Gives {', '.join(f'`{error}`' for error in rule['errors'])}{condition}."


def section(rule: Rule) -> str:
    example = rule["example"]
    errors = outcome(rule) + MARKS[rule["tested_with"]]
    source = f"[`{example['name']}`](../../test_programs/examples/{example['file']})"
    paragraphs = [
        f"## {rule['id']}",
        *(textwrap.fill(text, 120, break_on_hyphens=False, break_long_words=False) for text in (errors, rule["why"])),
        f"The mistake ({source}):",
        f"```cuda\n{example['mistake']}\n```",
        "Its repair:",
        f"```cuda\n{example['repair']}\n```",
    ]
    return "\n\n".join(paragraphs)


def index(families: dict[str, list[Rule]]) -> str:
    by_error = defaultdict(list)
    lines = ["# Rules", "", INTRODUCTION, "", "| Family | Rules | Not tested on a real GPU |", "|---|---:|---:|"]
    for family, rules in families.items():
        simulated = sum(rule["tested_with"] != "gpu" for rule in rules)
        lines.append(f"| [{rules[0]['family_title']}]({family}.md) | {len(rules)} | {simulated} |")
        for rule in rules:
            for error in rule["errors"]:
                by_error[error].append(link(rule))
    lines += ["", "## By error", "", "| Error | Rules |", "|---|---|"]
    return "\n".join(lines + [f"| `{error}` | {', '.join(links)} |" for error, links in sorted(by_error.items())])


def pages(command: Path) -> dict[str, str]:
    """By file name."""
    listing = subprocess.run([command, "explain", "--format", "json"], check=True, stdout=subprocess.PIPE).stdout
    families = defaultdict(list)
    for rule in json.loads(listing)["rules"]:
        if not rule["family"]:
            sys.exit(f"rule-docs: {rule['id']} needs a section '## {rule['id']}' in its folder's rules.md")
        if not rule["example"]["name"]:
            sys.exit(f"rule-docs: {rule['id']} needs an EXAMPLE that names it in test_programs/examples")
        families[rule["family"]].append(rule)
    texts = {"README.md": index(families)}
    for family, rules in families.items():
        texts[f"{family}.md"] = "\n\n".join([f"# {rules[0]['family_title']}", *map(section, rules)])
    return {name: f"{NOTICE}\n{text}\n" for name, text in texts.items()}


def main() -> None:
    command, folder = map(Path, sys.argv[1:])
    texts = pages(command)
    folder.mkdir(parents=True, exist_ok=True)
    for stale in folder.glob("*.md"):
        if stale.name not in texts and stale.read_text().startswith(NOTICE):
            stale.unlink()
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
