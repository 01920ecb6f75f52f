"""Made-up GPU core dumps, in the layout of cuda-gdb's cudacoredump.h, around real cubins."""

import struct
from dataclasses import dataclass, field

SECTION = struct.Struct("<IIQQQQIIQQ")
SYMBOL = struct.Struct("<IBBHQQ")
SYMTAB, RELA, REL, ALLOCATED = 2, 4, 9, 2
(
    REGISTERS,
    ORIGINAL_IMAGE,
    IMAGE,
    CALLS,
    DEVICES,
    MULTIPROCESSORS,
    GRIDS,
    BLOCKS,
    WARPS,
    LANES,
    PREDICATES,
    PARAMETERS,
) = (0x80000000 + number for number in (5, 6, 7, 8, 9, 11, 12, 13, 14, 15, 17, 18))


def loaded(cubin):
    """The cubin with addresses, as the driver leaves it, and those of its symbols."""
    image = bytearray(cubin)
    (table,), (count, _) = struct.unpack_from("<Q", image, 40), struct.unpack_from("<HH", image, 60)
    sections = [list(SECTION.unpack_from(image, table + SECTION.size * index)) for index in range(count)]
    for index, section in enumerate(sections):
        # Backwards, so that the order of the lines is not that of the addresses.
        section[3] = 0x7F0000000000 - (index << 16) if section[2] & ALLOCATED else 0
        SECTION.pack_into(image, table + SECTION.size * index, *section)
    (symbols,) = (section for section in sections if section[1] == SYMTAB)
    values, addresses = [], {}
    for at in range(symbols[4], symbols[4] + symbols[5], SYMBOL.size):
        name, info, other, section, value, size = SYMBOL.unpack_from(image, at)
        values.append(value + (sections[section][3] if section < count else 0))
        SYMBOL.pack_into(image, at, name, info, other, section, values[-1], size)
        start = sections[symbols[6]][4] + name
        addresses[image[start : image.index(0, start)].decode()] = values[-1]
    for _, kind, _, _, start, size, _, target, _, step in sections:
        for at in range(start, start + size, step) if kind in (RELA, REL) and not sections[target][3] else ():
            offset, info, addend = struct.unpack_from("<QQq", image, at)
            if info & 0xFF == 2:
                struct.pack_into(
                    "<Q", image, sections[target][4] + offset, values[info >> 32] + addend * (kind == RELA)
                )
    return bytes(image), addresses


@dataclass
class Lane:
    thread: int
    counter: int
    registers: dict[int, int] = field(default_factory=dict)  # of 64 bits, by the first of their two
    returns: tuple[int, ...] = ()


def core_dump(image, entry, grid, block, parameters, exception, instruction, lanes, in_block=0, entry_size=None):
    """One warp of a one-dimensional launch. `entry_size` cuts each entry of the table of threads."""
    sections = [(0, b"", 0, 0, 0)]

    def add(kind, entries, link=0, info=0):
        sections.append((kind, b"".join(entries), link, info, len(entries[0]) if entries else 0))
        return len(sections) - 1

    devices = add(DEVICES, [struct.pack("<56xII8x", 9, 0)])
    add(IMAGE, [image])
    grids = add(GRIDS, [struct.pack("<Q16xQ40x6I8x", 7, entry, grid, 1, 1, block, 1, 1)] if grid else [], devices)
    add(PARAMETERS, [parameters], grids)
    fault = (instruction is not None, instruction or 0)
    multiprocessors = add(MULTIPROCESSORS, [struct.pack("<8xIIQ", exception, *fault)], devices)
    blocks = add(BLOCKS, [struct.pack("<Q3I4x", 7, in_block, 0, 0)] if lanes else [], multiprocessors)
    warps = add(WARPS, [struct.pack("<Q16xI4x", *reversed(fault))], blocks)
    rows = [struct.pack("<Q12x4I12x", lane.counter, lane.thread, 0, 0, exception)[:entry_size] for lane in lanes]
    table = add(LANES, rows, warps)
    for index, lane in enumerate(lanes):
        registers = bytearray(4 * 64)
        for number, value in lane.registers.items():
            struct.pack_into("<Q", registers, 4 * number, value % 2**64)
        add(REGISTERS, [bytes(registers)], table, index)
        add(PREDICATES, [struct.pack("<7I", *[1] * 7)], table, index)
        add(CALLS, [struct.pack("<8xQ8x", back) for back in lane.returns], table, index)
    body, headers = b"", b""
    for kind, data, link, info, size in sections:
        headers += SECTION.pack(0, kind, 0, 0, 64 + len(body), len(data), link, info, 1, size)
        body += data
    identity = b"\x7fELF\x02\x01\x01\x33".ljust(16, b"\0")
    return (
        identity
        + struct.pack("<HHI16xQ4x6H", 4, 190, 1, 64 + len(body), 64, 0, 0, 64, len(sections), 0)
        + body
        + headers
    )
