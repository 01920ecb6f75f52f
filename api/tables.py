"""Reads the API tables beside this file, and lays each function's arguments out as a recorded call holds them."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

WORD = 8
REGISTER_WORDS = 6
LARGEST_IN_REGISTERS = 16
KEPT_KERNEL_ARGUMENTS = 16

# name: (FieldKind in api/table.hpp, size)
SCALARS = {
    "uchar": ("Unsigned", 1),
    "ushort": ("Unsigned", 2),
    "int": ("Signed", 4),
    "long": ("Signed", 8),
    "uint": ("Unsigned", 4),
    "size": ("Unsigned", 8),
    "float": ("Float", 4),
    "pointer": ("Pointer", 8),
    "handle": ("Handle", 8),
    "string": ("String", 8),
    "stream": ("Stream", 8),
    "event": ("Event", 8),
    "array": ("Array", 8),
    "mipmap": ("Array", 8),
    "function": ("Function", 8),
    "symbol": ("Symbol", 8),
    "words": ("Words", WORD + WORD * KEPT_KERNEL_ARGUMENTS),
}


@dataclass(frozen=True)
class Field:
    path: str
    kind: str
    size: int
    offset: int = 0
    enum: str | None = None
    pointee: int = -1
    needed: int = 0
    guard: tuple[int, int] | None = None  # (offset, value) of the member that selects a union's branch

    def moved(self, prefix: str, offset: int, pointee: int = -1) -> "Field":
        separator = "" if not self.path or self.path.startswith("[") else "."
        guard = (self.guard[0] + offset, self.guard[1]) if self.guard else None
        return replace(
            self, path=prefix + separator + self.path, offset=self.offset + offset, pointee=pointee, guard=guard
        )


@dataclass(frozen=True)
class Layout:
    size: int
    alignment: int
    fields: list[Field]


@dataclass(frozen=True)
class Pointee:
    role: str
    pointer_offset: int
    offset: int
    size: int
    count_offset: int = 0
    item_words: int = 0


@dataclass
class Function:
    symbols: list[str]
    first: int
    last: int
    returns: str
    parameters: list[tuple[str, str, str]]  # (name, role, type)
    meaning: list[str]
    interface: str = "Runtime"
    stack_words: int = 0
    size: int = 0
    fields: list[Field] = field(default_factory=list)
    pointees: list[Pointee] = field(default_factory=list)

    @functools.cached_property
    def name(self) -> str:
        return re.sub(r"^__|_v\d(?=(_64)?$)", "", self.symbols[0])

    @property
    def api(self) -> str:
        return self.setting("as") or self.name

    @property
    def operations(self) -> list[str]:
        return [name for word in self.meaning if word[0].isupper() for name in word.split("|")]

    @property
    def traits(self) -> list[str]:
        return [word for word in self.meaning if word[0].islower() and "=" not in word]

    def setting(self, name: str) -> str:
        return next((word.partition("=")[2] for word in self.meaning if word.startswith(f"{name}=")), "")


@dataclass(frozen=True)
class Error:
    name: str
    code: int
    legacy_code: int
    driver_name: str
    lasting: bool
    text: str


@dataclass(frozen=True)
class Library:
    interface: str
    title: str
    prefix: str
    files: list[str]
    others: list[str]
    statuses: list[tuple[str, int, str]]  # (name, code, meaning)


def expanded(name: str) -> list[str]:
    """a{b,c} is ab and ac."""
    choice = re.search(r"\{(.*?)\}", name)
    if not choice:
        return [name]
    return [each for part in choice[1].split(",") for each in expanded(name.replace(choice[0], part, 1))]


def rounded_up(value: int, step: int) -> int:
    return -(-value // step) * step


def version_number(text: str) -> int:
    major, minor = text.split(".")
    return int(major) * 1000 + int(minor) * 10


class Tables:
    def __init__(self, folder: Path = Path(__file__).parent) -> None:
        self.folder = folder
        self.errors = [self._error(line) for line in self._lines("errors.txt")]
        self.enums = {"cudaError": {error.name: error.code for error in self.errors}}
        self.flags: set[str] = set()
        for (keyword, name), members in self._blocks("enums.txt"):
            self.enums[name] = {label: int(value) for label, value in map(str.split, members)}
            if keyword == "flags":
                self.flags.add(name)
        self.structs: dict[str, Layout] = {}
        for (_, name), members in self._blocks("structs.txt"):
            self.structs[name] = self._struct(members)
        self.functions = [self._function(line) for line in self._lines("functions.txt")]
        (_, questions), *libraries = self._blocks("libraries.txt")
        self.questions = " ".join(questions).split()
        self.libraries = [self._library(heading, lines) for heading, lines in libraries]
        self.driver_functions = self._unversioned_functions("driver.txt")
        self.library_functions = self._unversioned_functions("library_functions.txt")
        self.meanings = {heading[-1]: members for heading, members in self._blocks("operations.txt")}

    @functools.cached_property
    def rows(self) -> list[tuple[str, Function]]:
        """In the order of all_functions()."""
        every = self.functions + self.driver_functions + self.library_functions
        return sorted(((symbol, row) for row in every for symbol in row.symbols), key=lambda pair: pair[0])

    @property
    def driver_exports(self) -> dict[str, int | None]:
        """The version from which cuGetProcAddress gives each."""
        return {
            symbol: None if version == "-" else version_number(version)
            for (version,), lines in self._blocks("driver_exports.txt")
            for symbol in " ".join(lines).split()
        }

    @property
    def traits(self) -> list[str]:
        return [line.split()[0] for line in self.meanings["traits"]]

    @property
    def operations(self) -> list[str]:
        return [name for name in self.meanings if name[0].isupper()]

    def layout(self, name: str) -> Layout:
        if array := re.fullmatch(r"(\w+)\[(\d+)\]", name):
            item, count = self.layout(array[1]), int(array[2])
            fields = [member.moved(f"[{index}]", index * item.size) for index in range(count) for member in item.fields]
            return Layout(item.size * count, item.alignment, fields)
        if opaque := re.fullmatch(r"opaque(\d+)", name):
            return Layout(int(opaque[1]), WORD, [])
        if "/" in name:
            number, flags = name.split("/")
            layout = self.layout(number)
            return replace(layout, fields=[replace(layout.fields[0], enum=flags)])
        if name in self.structs:
            return self.structs[name]
        if name in self.enums:
            return Layout(4, 4, [Field("", "Flags" if name in self.flags else "Enum", 4, enum=name)])
        kind, size = SCALARS[name]
        return Layout(size, min(size, WORD), [Field("", kind, size)])

    def _lines(self, name: str) -> list[str]:
        return [line for line in (self.folder / name).read_text().splitlines() if line.strip() and line[0] != "#"]

    def _blocks(self, name: str) -> Iterator[tuple[list[str], list[str]]]:
        for block in re.split(r"\n(?=\S)", "\n".join(self._lines(name))):
            heading, *members = block.splitlines()
            yield heading.split(), [member.strip() for member in members]

    @staticmethod
    def _error(line: str) -> Error:
        name, code, legacy_code, driver_name, lasting, text = line.split(maxsplit=5)
        return Error(
            name,
            int(code),
            -1 if legacy_code == "-" else int(legacy_code),
            driver_name.strip("-"),
            lasting != "-",
            text,
        )

    @staticmethod
    def _library(heading: list[str], lines: list[str]) -> Library:
        _, interface, title, prefix = heading
        rows = [line.split() for line in lines]
        files, others = ([word for row in rows if row[0] == key for word in row[1:]] for key in ("files", "others"))
        statuses = [(row[0], int(row[1]), row[2]) for row in rows if row[0] not in ("files", "others")]
        return Library(interface, title, prefix, files, others, statuses)

    def _unversioned_functions(self, file: str) -> list[Function]:
        twins = {function.name: function for function in self.functions}
        newest = max(function.last for function in self.functions)
        functions = []
        for line in self._lines(file):
            names, _, rest = line.partition(" ")
            for name in expanded(names):
                sized = rest.replace(": index", ": long" if name.endswith("_64") else ": int")
                function = self._function(f"{name} 0.0-0.0 {sized}")
                function.last = newest
                function.interface = next(
                    (own.interface for own in self.libraries if name.startswith(own.prefix)), "Driver"
                )
                if twin := function.setting("as"):
                    function.meaning += [word for word in twins[twin].meaning if "=" not in word]
                functions.append(function)
        return functions

    def _struct(self, members: list[str]) -> Layout:
        fields: list[Field] = []
        offset = size = union_start = 0
        alignment = 1
        guard = None
        for member in members:
            if member.startswith("if "):
                _, selector_name, label = member.split()
                selector = next(f for f in fields if f.path == selector_name)
                guard = (selector.offset, self.enums[str(selector.enum)][label])
                offset = union_start = union_start or offset
                continue
            name, type_name = member.split(": ")
            if zeros := re.fullmatch(r"zeros(\d+)", type_name):
                length = int(zeros[1]) - offset
                layout = Layout(length, 1, [Field("", "Zeros", length)])
            else:
                layout = self.layout(type_name)
            offset = rounded_up(offset, layout.alignment)
            fields += [replace(inner.moved(name, offset), guard=guard) for inner in layout.fields]
            offset += layout.size
            size, alignment = max(size, offset), max(alignment, layout.alignment)
        return Layout(rounded_up(size, alignment), alignment, fields)

    def _function(self, line: str) -> Function:
        signature, _, meaning = line.partition("  = ")
        declaration, _, returns = signature.partition(" -> ")
        names, versions, *rest = declaration.split(maxsplit=2)
        name, *suffixes = names.split("+")
        first, last = map(version_number, versions.split("-"))
        parameters = re.findall(r"(\w+): (?:(in|out|list|extra) )?([\w/]+)", "".join(rest))
        function = Function(
            [name] + [name + suffix for suffix in suffixes], first, last, returns, parameters, meaning.split()
        )
        self._lay_out(function)
        needed = function.setting("needs").split(",")
        if unknown := set(needed) - {"", *(field.path for field in function.fields)}:
            raise ValueError(f"functions.txt: {name} has no {', '.join(unknown)}")
        function.fields = [
            replace(field, needed=needed.index(field.path) + 1) if field.path in needed else field
            for field in function.fields
        ]
        return function

    def _passed_at(self, function: Function) -> dict[str, int]:
        """Where the x86-64 System V convention puts each parameter: six register words, then the stack's words."""
        registers = int(function.returns in self.structs)  # a returned structure's address comes first
        offsets = {}
        for name, role, type_name in function.parameters:
            if role == "extra" or type_name == "real":
                continue
            size = WORD if role else self.layout(type_name).size
            words = rounded_up(size, WORD) // WORD
            if size <= LARGEST_IN_REGISTERS and registers + words <= REGISTER_WORDS:
                offsets[name] = registers * WORD
                registers += words
            else:
                offsets[name] = (REGISTER_WORDS + function.stack_words) * WORD
                function.stack_words += words
        return offsets

    def _lay_out(self, function: Function) -> None:
        offsets = self._passed_at(function)
        function.size = (REGISTER_WORDS + function.stack_words) * WORD
        for name, role, type_name in function.parameters:
            if type_name == "real":
                continue
            layout = self.layout(type_name)
            if not role:
                function.fields += [member.moved(name, offsets[name]) for member in layout.fields]
                continue
            if role != "extra":
                function.fields.append(Field(name, "Pointer", WORD, offsets[name]))
            if role == "list":
                self._add_list(function, name, layout.size // WORD, offsets)
                continue
            source = name if role != "extra" else "args" if "args" in offsets else "kernelParams"
            prefix = "*" + name if role == "out" else name
            function.fields += [member.moved(prefix, function.size, len(function.pointees)) for member in layout.fields]
            function.pointees.append(Pointee(role.capitalize(), offsets.get(source, 0), function.size, layout.size))
            function.size += rounded_up(layout.size, WORD)

    @staticmethod
    def _add_list(function: Function, name: str, item_words: int, offsets: dict[str, int]) -> None:
        """A call holds a list's length and where its items are: see api/lists.hpp."""
        names = [parameter[0] for parameter in function.parameters]
        place = names.index(name)
        count = next((other for other in names[place:] + names[place::-1] if other.startswith(("count", "num"))), None)
        if not count:
            raise ValueError(f"functions.txt: no parameter counts the list {name} of {function.symbols[0]}")
        function.fields.append(Field(f"{name}[]", "List", 2 * WORD, function.size, pointee=len(function.pointees)))
        function.pointees.append(Pointee("List", offsets[name], function.size, 2 * WORD, offsets[count], item_words))
        function.size += 2 * WORD
