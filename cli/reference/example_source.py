"""Reads test_programs/examples/*.cu, and turns an example into the plain code of its mistake or its repair."""

import ast
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

LITERAL = r'"(?:\\.|[^"\\\n])*"'
RAW_LITERAL = r'R"(?P<fence>\w*)\((?P<raw>.*?)\)(?P=fence)"'
NOT_CODE = re.compile(rf"//[^\n]*|/\*.*?\*/|{RAW_LITERAL}|{LITERAL}|(?<!\w)'(?:\\.|[^'\\])'", re.S)
MACRO = re.compile(r"\b(EITHER|MISTAKE|REPAIR|SETUP|OBSERVE)\(")
DECLARED_NAME = re.compile(r"(\w+)\s*(?=[(\[{=;,]|: )")
QUALIFIERS = re.compile(r"__(launch_bounds|align|cluster_dims|maxnreg)__\(.*?\)|alignas\(.*?\)|<[^;{}()]*>|^#.*", re.M)
GONE = "\0"
OBSERVED = "\1"


@dataclass(frozen=True)
class Example:
    program: str
    name: str
    rule: str
    mentions: list[str]
    needs: list[str]
    body: str
    declarations: str  # those of its file that the body uses
    mistake_flags: str

    def need(self, name: str) -> str:
        return next((need.partition("=")[2] for need in self.needs if need.startswith(f"{name}=")), "")

    @property
    def tested_with(self) -> str:
        if library := self.need("library"):
            # One that needs a stand-in where there is no GPU is recorded with the real library on one.
            return {"stand-in": "gpu", "gpu": "gpu", "mixed": "stand-in library"}.get(library, "real library")
        return "simulation" if self.need("simulate") else "stand-in driver" if self.need("driver") else "gpu"

    @property
    def machines_fault(self) -> str:
        """Empty where the mistake is in the code."""
        if self.need("library") not in ("", "real", "stand-in", "gpu"):
            return f"library: {self.need('library')}"
        return self.need("driver") and f"driver: {self.need('driver')}"

    def code(self, fixed: bool) -> str:
        lines = [
            line for line in resolved(self.body, fixed).splitlines() if line.strip(f" ;{GONE}") or GONE not in line
        ]
        observed = [number for number, line in enumerate(lines) if OBSERVED in line]
        if observed and not fixed and "//" not in lines[observed[-1]]:
            lines[observed[-1]] += "  // succeeds" if "silent" in self.needs else "  // fails"
        return textwrap.dedent(re.sub(f" ?{GONE};?|{OBSERVED}", "", "\n".join(lines))).strip("\n")


def masked(source: str) -> str:
    """Blanks comments and literals, so that brackets can be counted at the same positions."""
    return NOT_CODE.sub(lambda match: re.sub(r"[^\n]", " ", match[0]), source)


def top_level(code: str, start: int = 0) -> Iterator[tuple[int, str]]:
    """The characters of masked code that leave no bracket open."""
    depth = 0
    for position in range(start, len(code)):
        depth += (code[position] in "([{") - (code[position] in ")]}")
        if depth == 0:
            yield position, code[position]


def closing(code: str, opening: int) -> int:
    return next(top_level(code, opening), (len(code), ""))[0]


def arguments_of(text: str) -> list[str]:
    commas = [position for position, character in top_level(masked(text)) if character == ","]
    return [text[start + 1 : end].strip() for start, end in zip([-1, *commas], [*commas, len(text)], strict=True)]


def string_value(literals: str) -> str:
    parts = re.finditer(f"{RAW_LITERAL}|{LITERAL}", literals, re.S)
    return "".join(part["raw"] if part[0][0] == "R" else ast.literal_eval(part[0]) for part in parts)


def chosen_value(inner: str, fixed: bool, before: str, after: str) -> str:
    """EITHER's parentheses stay only where an operator beside them needs them."""
    value = " ".join(arguments_of(inner)[fixed].split())
    if value.startswith("(") and closing(masked(value), 0) == len(value) - 1:
        value = value[1:-1]
    stands_alone = re.search(r"([(\[{,;]|[^=!<>]=|<<<|return|^)\s*$", before) and re.match(
        r"\s*([)\]},;]|>>>|$)", after
    )
    is_simple = re.fullmatch(r"[\w.:']*", "".join(c for _, c in top_level(masked(value)) if c not in ")]"))
    return value if stands_alone or is_simple else f"({value})"


def statement(inner: str, indent: str) -> str:
    inner = inner.strip()
    if inner.startswith("{") and inner.endswith("}"):
        inner = inner[1:-1].strip("\n")
    return textwrap.indent(textwrap.dedent(inner), indent).strip().removesuffix(";")


def resolved(source: str, fixed: bool) -> str:
    while match := MACRO.search(code := masked(source)):
        end = closing(code, match.end() - 1)
        before, inner, after = source[: match.start()], source[match.end() : end], source[end + 1 :]
        if match[1] == "EITHER":
            inner = chosen_value(inner, fixed, before, after)
        elif match[1] in ("SETUP", "OBSERVE"):
            inner = inner.strip() + (OBSERVED if match[1] == "OBSERVE" else "")
        elif fixed == (match[1] == "REPAIR"):
            line = before.rpartition("\n")[2]
            inner = statement(inner, line[: len(line) - len(line.lstrip())])
        else:
            inner, after = GONE, re.sub(r"^; *//[^\n]*", ";", after)
        source = before + inner + after
    return source


def declarations_in(source: str) -> list[tuple[set[str], str]]:
    """Each top-level declaration but the examples, with the names that it declares."""
    code = re.sub(r"(?m)^#.*|^namespace \{|^\}(?= +$)", lambda match: " " * len(match[0]), masked(source))
    found, start = [], 0
    for position, character in top_level(code):
        if character == ";" or (character == "}" and re.match(r" *\n", code[position + 1 :])):
            text = code[start : position + 1]
            head = re.split(r"(?<=[({=])", QUALIFIERS.sub(" ", text))[0]
            if not text.lstrip().startswith("EXAMPLE("):
                found.append(
                    (set(DECLARED_NAME.findall(head)), source[position + 1 - len(text.lstrip()) : position + 1])
                )
            start = position + 1
    return found


def used_declarations(body: str, declarations: list[tuple[set[str], str]]) -> str:
    words, used = set(re.findall(r"\w+", masked(body))), list[str]()
    for names, text in reversed(declarations):
        if names & words:
            used.insert(0, text)
            words |= set(re.findall(r"\w+", masked(text)))
    return "\n".join(used)


def examples_in(path: Path) -> list[Example]:
    source = path.read_text()
    code, declarations = masked(source), declarations_in(source)
    flags = re.search(r"^// MISTAKE_FLAGS: *(.*)$", source, re.M)
    examples = []
    for match in re.finditer(r"^EXAMPLE\(", code, re.M):
        end = closing(code, match.end() - 1)
        name, *literals = arguments_of(source[match.end() : end])
        rule, mentions, needs, *_ = [*map(string_value, literals), "", "", ""]
        opening = code.index("{", end)
        body = source[opening + 1 : closing(code, opening)].rstrip(" ")
        used = re.sub(OBSERVED, "", resolved(used_declarations(body, declarations), fixed=False))
        examples.append(
            Example(path.stem, name, rule, mentions.split(), needs.split(), body, used, flags[1] if flags else "")
        )
    return examples


def all_examples(root: Path) -> list[Example]:
    return [example for path in sorted(root.glob("test_programs/examples/*.cu")) for example in examples_in(path)]
