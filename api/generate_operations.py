#!/usr/bin/env python3
"""generate_operations.py HEADER SOURCE: turns operations.txt into the types, and the decoding, of model/call.hpp."""

import sys
from dataclasses import dataclass
from pathlib import Path

from generate import Source, array, braces, write_if_changed
from tables import Field, Function, Tables

TYPES = {"address": "Address", "size": "std::uint64_t", "long": "std::int64_t", "list": "std::span<const Address>"}

HEADER = """// Generated from api/operations.txt. Do not edit.
#pragma once
#include <variant>
#include "model/argument.hpp"
#include "model/launch_details.hpp"
namespace cuwhy {{
{operands}
namespace op {{
{operations}
}}
using Operation = std::variant<std::monostate, {names}>;
}}
"""

SOURCE = """// Generated from api/operations.txt. Do not edit.
#include "model/decoding.hpp"
namespace cuwhy {{
namespace {{
{parts}
}}
const Decoding& decoding_of(const Function& function) {{
  static constexpr Decoding kNothing{{[](const RawCall&, Operands&) {{}}, {{}}}};
  return function.listed() ? kDecodings[&function - all_functions().data()] : kNothing;
}}
}}
"""


@dataclass(frozen=True)
class Member:
    name: str
    type: str
    spellings: list[str]

    @property
    def optional(self) -> bool:
        return self.type.endswith("?")

    @property
    def declaration(self) -> str:
        plain = TYPES.get(self.type.rstrip("?"), self.type.rstrip("?"))
        return f"Argument<{plain}> {self.name};" if self.optional else f"{plain} {self.name}{{}};"

    def is_played_by(self, field: Field) -> bool:
        def matches(spelling: str) -> bool:
            path, _, kind = spelling.partition(":")
            if path.startswith("%"):
                named = f".{field.path}".endswith(f".{path[1:]}") and not field.path.startswith("*")
            else:
                named = field.path == path if path else not field.path.startswith("*")
            return named and kind in ("", field.kind)

        return any(map(matches, self.spellings))


def members_of(tables: Tables, name: str) -> list[Member]:
    return [Member(words[0].rstrip(":"), words[1], words[2:]) for words in map(str.split, tables.meanings[name])]


class Decodings(Source):
    """A function for each distinct way to fill a struct, and a table of them by row."""

    def __init__(self, tables: Tables) -> None:
        super().__init__(tables)
        self.readers: dict[str, str] = {}

    def steps(self, function: Function, struct: str) -> str:
        lines = []
        for member in members_of(self.tables, struct):
            found = [index for index, field in enumerate(function.fields) if member.is_played_by(field)]
            if not member.optional and (len(found) != 1 or function.fields[found[0]].pointee >= 0):
                raise ValueError(f"operations.txt: {function.symbols[0]} does not pass {struct}'s {member.name}")
            lines += [f"take(out.{member.name}, call, {index});" for index in found]
        return " ".join(lines)

    def reader(self, target: str, body: str) -> str:
        text = f"([[maybe_unused]] const RawCall& call, [[maybe_unused]] {target}) {{ {body} }}"
        if text not in self.readers:
            self.readers[text] = f"read{len(self.readers)}"
            self.arrays.append(f"void {self.readers[text]}{text}")
        return self.readers[text]

    def decoding(self, function: Function) -> str:
        readings = []
        for name in function.operations:
            body = f"[[maybe_unused]] auto& out = operation.emplace<op::{name}>(); {self.steps(function, name)}"
            first = members_of(self.tables, name)[:1] if name != function.operations[-1] else []
            marks = [index for index, field in enumerate(function.fields) if first and first[0].is_played_by(field)]
            readings.append(braces(self.reader("Operation& operation", body), marks[0] if marks else -1))
        return braces(self.reader("Operands& out", self.steps(function, "operands")), self.span("Reading", readings))


def main() -> None:
    tables = Tables()

    def struct(name: str, members: str) -> str:
        return f"struct {name} {{ {' '.join(member.declaration for member in members_of(tables, members))} }};"

    operations = "\n".join(struct(name, name) for name in tables.operations)
    names = ", ".join(f"op::{name}" for name in tables.operations)
    header = HEADER.format(operands=struct("Operands", "operands"), operations=operations, names=names)
    write_if_changed(Path(sys.argv[1]), header)
    decodings = Decodings(tables)
    table = array("Decoding kDecodings", [decodings.decoding(function) for _, function in tables.rows])
    Path(sys.argv[2]).write_text(SOURCE.format(parts="\n".join([*decodings.arrays, table])))


if __name__ == "__main__":
    main()
