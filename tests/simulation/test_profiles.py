"""`cuwhy gpus`, `cuwhy profile`, and the two kinds of file."""

import json
import random
import textwrap

import pytest
from support.programs import ROOT
from support.running import HAS_GPU, cuwhy

FIXTURES = ROOT / "tests/fixtures/simulation"
MODERN = (FIXTURES / "device-query-modern.txt").read_text()
PROFILE = (FIXTURES / "profile-1.json").read_text()
CAPABILITIES = {
    **{"geforce-9800m-gs": "1.1", "tesla-c1060": "1.3", "tesla-c2050": "2.0", "k80": "3.7", "gtx-1050": "6.1"},
    **{"v100": "7.0", "t4": "7.5", "a100": "8.0", "rtx-3090": "8.6", "rtx-4090": "8.9", "h100": "9.0"},
    **{"b200": "10.0", "rtx-5090": "12.0"},
}


def gpus(*arguments, **options):
    result = cuwhy(*arguments, **options)
    assert result.status == 0, result.stderr
    return json.loads(result.stdout)["gpus"]


def values(gpu, names):
    return [gpu["attributes"][f"cudaDevAttr{name}"] for name in names.split()]


def refusal(*arguments, **options):
    result = cuwhy(*arguments, **options)
    assert (result.status, result.stdout) == (125, "")
    return result.stderr


def test_every_gpu_is_listed_with_its_source():
    listed = gpus("gpus", "--json")
    assert {gpu["id"]: gpu["compute_capability"] for gpu in listed} == CAPABILITIES
    assert [gpu["id"] for gpu in listed if gpu["measured"]] == ["h100"]
    rows = cuwhy("gpus").stdout.splitlines()[1:]
    for gpu, row in zip(listed, rows, strict=True):
        assert row.startswith(gpu["id"]) and gpu["source"] and row.endswith(gpu["source"])


def test_the_h100_is_as_the_gpu_answered():
    measured = json.loads((FIXTURES / "h100-attributes.json").read_text())
    [gpu] = gpus("gpus", "h100", "--json")
    assert (gpu["name"], gpu["total_memory"]) == (measured["name"], measured["total_memory"])
    assert gpu["attributes"] == measured["attributes"] | {"cudaDevAttrPciDeviceId": 0}  # its slot is not the model's


@pytest.mark.parametrize(
    "name, limits",
    [
        ("tesla-c1060", [512, 65535, 1, 16384, 16384]),
        ("tesla-c2050", [1024, 65535, 65535, 32768, 49152]),
        ("t4", [1024, 2**31 - 1, 65535, 65536, 64 * 1024]),
        ("a100", [1024, 2**31 - 1, 65535, 65536, 163 * 1024]),
        ("rtx-5090", [1024, 2**31 - 1, 65535, 65536, 99 * 1024]),
    ],
)
def test_limits_follow_the_compute_capability(name, limits):
    names = "MaxThreadsPerBlock MaxGridDimX MaxGridDimZ MaxRegistersPerBlock MaxSharedMemoryPerBlockOptin"
    assert values(gpus("gpus", name, "--json")[0], names) == limits


@pytest.mark.parametrize("typed", ["RTX 4090", " rtx_4090 ", "NVIDIA GeForce RTX 4090", "4090"])
def test_case_spaces_and_brands_do_not_matter(typed):
    assert gpus("gpus", typed, "--json")[0]["id"] == "rtx-4090"


@pytest.mark.parametrize("typed, meant", [("h10", "h100"), ("rtx-4080", "rtx-4090"), ("tesla c1070", "tesla-c1060")])
def test_a_misspelt_name_gets_the_nearest(typed, meant):
    assert f"Did you mean {meant}" in refusal("gpus", typed)


def test_each_line_of_device_query_is_read():
    [gpu] = gpus("profile", "-", stdin=MODERN)
    assert (gpu["name"], gpu["compute_capability"], gpu["total_memory"]) == ("Example Card 900", "8.6", 6292504576)
    expected = {
        "MultiProcessorCount ClockRate MemoryClockRate GlobalMemoryBusWidth": [21, 1501000, 6002000, 192],
        "MaxTexture1DWidth MaxTexture2DWidth MaxTexture2DHeight": [131071, 131070, 65535],
        "MaxTexture3DWidth MaxTexture3DHeight MaxTexture3DDepth": [16383, 16382, 16381],
        "MaxTexture1DLayeredWidth MaxTexture1DLayeredLayers L2CacheSize": [32767, 2047, 2359296],
        "MaxTexture2DLayeredWidth MaxTexture2DLayeredHeight MaxTexture2DLayeredLayers": [32766, 32765, 2045],
        "TotalConstantMemory MaxSharedMemoryPerBlock MaxSharedMemoryPerMultiprocessor": [65532, 40960, 81920],
        "MaxRegistersPerBlock MaxThreadsPerMultiProcessor MaxThreadsPerBlock": [61440, 1280, 768],
        "MaxBlockDimX MaxBlockDimY MaxBlockDimZ": [768, 640, 48],
        "MaxGridDimX MaxGridDimY MaxGridDimZ MaxPitch": [2147483646, 65534, 65533, 2147483645],
        "TextureAlignment AsyncEngineCount KernelExecTimeout EccEnabled": [1024, 5, 1, 1],
        "ManagedMemory CooperativeLaunch": [0, 0],
        "MaxSharedMemoryPerBlockOptin TexturePitchAlignment": [99 * 1024, 32],  # from the compute capability
    }
    assert {names: values(gpu, names) for names in expected} == expected


def test_old_releases_and_several_devices():
    first, second = gpus("profile", FIXTURES / "device-query-old.txt")
    assert (first["compute_capability"], first["total_memory"]) == ("1.3", 939196416)
    assert values(first, "MultiProcessorCount MaxBlockDimY MaxPitch ClockRate") == [27, 256, 262144, 1240000]
    assert (second["compute_capability"], second["total_memory"]) == ("2.1", 1023 << 20)
    names = "MultiProcessorCount ClockRate MaxTexture1DLayeredLayers MaxTexture2DLayeredHeight"
    assert values(second, names) == [7, 1350000, 2047, 16381]


def each_line(change):
    return "".join(change(line) + "\n" for line in MODERN.splitlines())


def cut_at(width):
    return each_line(lambda line: "\n".join(line[at : at + width] for at in range(0, len(line), width)))


PASTED = {
    "crlf": MODERN.replace("\n", "\r\n").encode(),
    "cr": MODERN.replace("\n", "\r").encode(),
    "bom": MODERN.encode("utf-8-sig"),
    "utf-16": MODERN.replace('"Example Card 900"', "“Example Card 900”").encode("utf-16"),
    "windows-1252": MODERN.replace('"Example Card 900"', "“Example Card 900”").encode("cp1252"),
    "web page": each_line(lambda line: " ".join(line.split())).encode(),
    "no-break spaces": MODERN.replace("  ", "\u00a0 ").encode(),
    "quoted mail": each_line(lambda line: "> " + line).encode(),
    "table": each_line(lambda line: f"| {line} |").encode(),
    "double spaced": MODERN.replace("\n", "\n\n").encode(),
    "wrapped at words": each_line(lambda line: textwrap.fill(line, 72)).encode(),
    "grouped digits": MODERN.replace("6292504576", "6,292,504,576").replace("40960", "40,960").encode(),
    "in a question": f"My kernel fails on\ndevice 0: why?\n```\n{MODERN}```\nIs the warp size: 64?\n".encode(),
    "cut, quoted at length": (cut_at(80) + "So I thought that " * 9 + "the warp size was wrong.").encode(),
    **{f"cut at {width}": cut_at(width).encode() for width in (50, 53, 60, 72, 78, 79, 80, 100)},
}


@pytest.mark.parametrize("variant", PASTED)
def test_device_query_as_people_paste_it(variant, tmp_path):
    (tmp_path / "pasted.txt").write_bytes(PASTED[variant])
    assert gpus("profile", tmp_path / "pasted.txt") == gpus("profile", "-", stdin=MODERN)


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("8.6", "eight", "line 7: cannot read"),
        ("8.6", "9999.9999", "line 7: cannot read"),
        ("6292504576", "629250457", "line 8: cannot read"),
        ("(768, 640, 48)", "(768, 640)", "line 24: cannot read"),
        ("   32\n", "   0\n", "line 21: cannot read"),
        ("40960", "-40960", "line 18: cannot read"),
        ("2147483645", "92147483645", "line 26: cannot read"),
        ("Total amount of global", "Total", 'line 5: the device "Example Card 900" has no line "Total amount'),
        ("Device 0:", "", "no line is like"),
    ],
)
def test_what_cannot_be_read_is_named_by_its_line(old, new, message):
    assert message in refusal("profile", "-", stdin=MODERN.replace(old, new))


def test_damaged_text_is_read_or_refused():
    generator = random.Random(3)
    for _ in range(40):
        text = list(generator.choice([MODERN, PROFILE]))
        for _ in range(3):
            at = generator.randrange(len(text))
            text[at : at + generator.randrange(9)] = generator.choice(["", "\n", "9" * 30, '"', "-", ".", "(", "é"])
        result = cuwhy("profile", "-", stdin="".join(text))
        assert result.status == 0 or result.stderr.startswith("cuwhy: standard input: "), "".join(text)


def test_format_1_is_read_and_completed():
    [gpu] = gpus("profile", FIXTURES / "profile-1.json")
    assert (gpu["id"], gpu["context_memory"], gpu["measured"]) == ("small-card", 100 << 20, False)
    assert values(gpu, "MaxThreadsPerBlock MaxBlockDimX") == [256, 1024]


def test_what_is_written_reads_back_the_same():
    written = cuwhy("gpus", "--json").stdout
    assert cuwhy("profile", "-", stdin=written).stdout == written


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("profile/1", "profile/2", '"cuwhy-profile/2"'),
        ("MaxThreadsPerBlock", "MaxThreadPerBlock", "Did you mean cudaDevAttrMaxThreadsPerBlock"),
        ("256", "0", "no GPU has 0 for cudaDevAttrMaxThreadsPerBlock"),
        ("256", '"256"', "cudaDevAttrMaxThreadsPerBlock"),
        ("2147483648", "-1", '"total_memory" must be'),
        ('"9.0"', '"hopper"', '"compute_capability" must be'),
        ('"name"', '"title"', 'GPU 0: it has no "name"'),
    ],
)
def test_a_bad_profile_is_refused(old, new, message):
    assert message in refusal("profile", "-", stdin=PROFILE.replace(old, new))


def test_files_that_cannot_be_read(tmp_path):
    assert "No such file" in refusal("profile", tmp_path / "missing.txt")
    assert "Is a directory" in refusal("profile", tmp_path)
    assert "it is empty" in refusal("profile", "-", stdin="\n")
    assert "larger than the limit" in refusal("profile", "/dev/zero")
    assert "more than 64 GPUs" in refusal("profile", "-", stdin=MODERN * 65)


@pytest.mark.skipif(HAS_GPU, reason="needs a machine with no GPU")
def test_with_no_gpu_there_is_nothing_to_measure():
    assert "deviceQuery" in refusal("profile")


@pytest.mark.gpu
@pytest.mark.alone
def test_the_machines_gpu_is_measured():
    gpu = gpus("profile")[0]
    assert gpu["measured"] and 0 < gpu["context_memory"] < gpu["total_memory"]
    assert values(gpu, "WarpSize") == [32]
