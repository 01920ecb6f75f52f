"""A cubin's instructions, as nvdisasm prints them."""

import re
from dataclasses import dataclass

from support.programs import toolkit
from support.running import run

PREFIXES = {"GPR": "R", "PRED": "P", "UGPR": "UR"}


@dataclass
class Instruction:
    guard: str  # "P0", "!P0" or ""
    name: str
    operands: str
    label: str
    written: set[str]


def disassembled(cubin):
    """By section, and then by offset."""
    listing = run(toolkit("nvdisasm") / "bin/nvdisasm", "-c", "-plr", "-lrm", "narrow", cubin)
    assert listing.status == 0, listing.stderr
    sections, heading, columns, label = {}, [], {}, ""
    for line in listing.stdout.splitlines():
        text, _, table = line.partition(" // |")
        if found := re.match(r"\s*\.section\s+([^,]+)", line):
            instructions = sections.setdefault(found[1], {})
            heading = []
        elif table and not text.strip() and not instructions:
            heading.append(table)
            columns = columns_in(heading) if "#" in table else columns
        elif found := re.match(r"(\.L_x_\d+):", text):
            label = found[1]
        elif found := re.match(r"\s*/\*(\w+)\*/\s+(?:@(\S+) )?([\w.]+)(.*);", text):
            written = {name for column, name in columns.items() if table[column] in "^x"}
            instructions[int(found[1], 16)] = Instruction(found[2] or "", found[3], found[4], label, written)
            label = ""
    return sections


def columns_in(heading):
    """The registers' numbers are written downwards, under the name of their kind."""
    columns, start = {}, 0
    for cell in heading[0].split("|"):
        for column in range(start, start + len(cell)):
            digits = "".join(row[column] for row in heading[1:]).strip()
            if digits.isdigit() and cell.strip() in PREFIXES:
                columns[column] = f"{PREFIXES[cell.strip()]}{int(digits)}"
        start += len(cell) + 1
    return columns
