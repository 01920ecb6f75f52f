"""What cuwhy reads from machine code agrees with nvdisasm, on the project's kernels and on some of cuSPARSE's."""

import re

import pytest
from support.disassembly import disassembled
from support.programs import build, toolkit
from support.running import BUILD, run

ACTIONS = {"LD": 0, "ST": 1, "ATOM": 2, "RED": 2}
SIZES = {"U8": 1, "S8": 1, "U16": 2, "S16": 2, "64": 8, "S64": 8, "F64": 8, "128": 16}


def cusparse_cubins(architecture, folder):
    library, cuobjdump = toolkit("libraries") / "lib64/libcusparse.so.12", toolkit("cuobjdump") / "bin/cuobjdump"
    names = re.findall(rf"\S+\.sm_{architecture}\.cubin", run(cuobjdump, "-lelf", library).stdout)
    run(cuobjdump, "-xelf", ",".join(names[::12]), library, cwd=folder)
    return sorted((path for path in folder.iterdir() if path.stat().st_size < 600_000), key=lambda path: path.name)


def value_of(register):
    return 0 if register.endswith("Z") else 4096 * (int(register.lstrip("UR")) + 1)


def address_in(instruction):
    """And the registers that it is made of."""
    address, registers = 0, set()
    is_shared = re.match(r"(LD|ST)S", instruction.name)
    for term in re.findall(r"\[([^]]*)\](?!\[)", instruction.operands)[0].split("+"):
        register, _, form = term.partition(".")
        if "0x" in term:
            address += int(term, 16)
        elif is_shared:
            address += value_of(register) * int(form[1:] or 1)
            registers.add(register)
        else:
            upper = f"R{int(register[1:]) + 1}"
            address += value_of(register) + (value_of(upper) << 32)
            registers |= {register, upper}
    return address % 2**64, registers


def check(cubin, architecture):
    """Gives the accesses, and those whose address outlives the instruction."""
    code, accesses, kept = disassembled(cubin), 0, 0
    for line in run(BUILD / "tests/locate/code_reader", cubin, architecture).stdout.splitlines():
        section, at, action, size, when_set, when_clear, last = line.split()
        at, last, instructions = int(at), int(last), code[section]
        access = instructions[at]
        kind, *forms = access.name.split(".")
        assert int(action) == ACTIONS[re.match("LD|ST|ATOM|RED", kind)[0]], access
        assert int(size) == next((SIZES[form] for form in forms if form in SIZES), 4), access
        accesses += 1
        if when_set == when_clear == "-":
            continue
        address, registers = address_in(access)
        expected = [
            hex(address) if access.guard.startswith("!") != is_set or not access.guard else "-" for is_set in (1, 0)
        ]
        assert [when_set, when_clear] == expected, access
        passed = [instructions[offset] for offset in range(at, last, 16) if offset in instructions]
        assert [each for each in passed if each.written & (registers | {access.guard.lstrip("!")})] == [], access
        entered = {instructions[offset].label for offset in range(at + 16, last + 1, 16) if offset in instructions} - {
            ""
        }
        jumps = [
            each for offset, each in instructions.items() if each.name.startswith("BRA") and not at <= offset <= last
        ]
        assert [each for each in jumps if entered & set(re.findall(r"\.L_x_\d+", each.operands))] == [], access
        kept += last > at
    return accesses, kept


@pytest.mark.parametrize("architecture", [75, 80, 90, 100, 120])
def test_accesses_agree_with_nvdisasm(architecture, tmp_path):
    cubins = cusparse_cubins(architecture, tmp_path)
    for source in ("locate/faults", "kernels/language"):
        cubins.append(build(f"test_programs/{source}.cu", "13.0", "-cubin", targets=[f"-arch=sm_{architecture}"]))
    accesses, kept = map(sum, zip(*(check(cubin, architecture) for cubin in cubins), strict=True))
    assert accesses > 500 and kept > accesses / 4
