"""How `cuwhy inspect` looks for the shared runtimes that a file needs."""

import json
import re
import shutil
import struct

import pytest
from support.programs import toolkit
from support.running import cuwhy, run

DT_SONAME, DT_RPATH = 14, 15


def library_needing(folder, names, *flags):
    def link(output, *more):
        assert run("g++", "-shared", "-x", "c++", "/dev/null", "-o", output, *more).status == 0

    link(folder / "stub.so")
    for name in names:
        shutil.copy(folder / "stub.so", folder / name)
    link(folder / "user.so", f"-L{folder}", "-Wl,--no-as-needed", *(f"-l:{name}" for name in names), *flags)
    return folder / "user.so"


def turn_soname_into_rpath(library):
    """Old linkers wrote both an RPATH and a RUNPATH, and today's cannot."""
    start = int(re.search(r"at offset (0x\w+)", run("readelf", "-d", library, LC_ALL="C").stdout)[1], 16)
    content = bytearray(library.read_bytes())
    entry = next(at for at in range(start, len(content), 16) if struct.unpack_from("<q", content, at)[0] == DT_SONAME)
    struct.pack_into("<q", content, entry, DT_RPATH)
    library.write_bytes(content)


@pytest.mark.parametrize(("has_runpath", "winner"), [(False, "rpath"), (True, "variable")])
def test_a_runpath_hides_the_rpath(has_runpath, winner, tmp_path):
    for place in ["rpath", "variable"]:
        (tmp_path / place).mkdir()
        (tmp_path / place / "libcudart.so.13").symlink_to(next(toolkit("13.0").glob("lib*/libcudart.so")))
    runpath = ["-Wl,--enable-new-dtags,-rpath=/nowhere"] if has_runpath else []
    library = library_needing(tmp_path, ["libcudart.so.13"], f"-Wl,-soname={tmp_path}/rpath", *runpath)
    turn_soname_into_rpath(library)
    inspected = cuwhy("inspect", "--json", library, LD_LIBRARY_PATH=tmp_path / "variable")
    [runtime] = json.loads(inspected.stdout)["runtimes"]
    assert runtime["path"] == f"{tmp_path}/{winner}/libcudart.so.13"


def test_a_file_that_needs_too_many_is_refused(tmp_path):
    inspected = cuwhy("inspect", library_needing(tmp_path, [f"libcudart.so.{number}" for number in range(65)]))
    assert inspected.status != 0 and "more than 64 runtimes" in inspected.stderr
