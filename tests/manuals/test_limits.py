"""The limits of each compute capability, against the programming guide, ptxas and cuda_occupancy.h."""

import random

import pytest
from manuals.asking import answers, assemble, capabilities_of, limits_of
from support.programs import build_host, toolkit
from support.running import run

K = 1024
# Those of the programming guide's editions for CUDA 11 and 13, and 8.8, which CCCL's traits make a copy of 8.6.
CAPABILITIES = [35, 37, 50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121]
# "Technical Specifications per Compute Capability": a value holds from its capability to the next one given.
GUIDE = {
    "MaxGridDimX MaxGridDimY MaxGridDimZ": {35: (2**31 - 1, 65535, 65535)},
    "MaxBlockDimX MaxBlockDimY MaxBlockDimZ MaxThreadsPerBlock WarpSize": {35: (K, K, 64, K, 32)},
    "TotalConstantMemory MaxSharedMemoryPerBlock": {35: (64 * K, 48 * K)},
    "MaxRegistersPerMultiprocessor": {35: (64 * K,), 37: (128 * K,), 50: (64 * K,)},
    "MaxRegistersPerBlock": {35: (64 * K,), 53: (32 * K,), 60: (64 * K,), 62: (32 * K,), 70: (64 * K,)},
    "MaxSharedMemoryPerMultiprocessor MaxSharedMemoryPerBlockOptin": {
        since: (each * K, block * K)
        for since, each, block in [
            *[(35, 48, 48), (37, 112, 48), (50, 64, 48), (52, 96, 48), (53, 64, 48), (61, 96, 48), (62, 64, 48)],
            *[(70, 96, 96), (75, 64, 64), (80, 164, 163), (86, 100, 99), (87, 164, 163), (88, 100, 99)],
            *[(90, 228, 227), (120, 100, 99)],
        ]
    },
    "MaxTexture1DWidth MaxTexture2DWidth MaxTexture2DHeight": {35: (64 * K,) * 3, 60: (128 * K, 128 * K, 64 * K)},
    "MaxTexture1DLinearWidth": {35: (2**27,), 60: (2**28,), 61: (2**27,), 70: (2**28,), 72: (2**27,), 75: (2**28,)},
    "MaxTexture2DLinearWidth MaxTexture2DLinearHeight": {35: (65000, 65000), 50: (64 * K,) * 2, 60: (128 * K, 65000)},
    "MaxTexture1DLayeredWidth MaxTexture2DLayeredWidth MaxTexture2DLayeredHeight MaxTexture2DGatherWidth "
    "MaxTexture2DGatherHeight MaxTextureCubemapWidth MaxTextureCubemapLayeredWidth": {
        35: (16 * K,) * 7,
        60: (32 * K,) * 7,
    },
    "MaxTexture3DWidth MaxTexture3DHeight MaxTexture3DDepth": {35: (4 * K,) * 3, 60: (16 * K,) * 3},
    "MaxTexture1DLayeredLayers MaxTexture2DLayeredLayers MaxTextureCubemapLayeredLayers": {35: (2048, 2048, 2046)},
    "MaxSurface1DLayeredLayers MaxSurface2DLayeredLayers MaxSurfaceCubemapLayeredLayers": {35: (2048, 2048, 2046)},
    "MaxSurface1DWidth MaxSurface1DLayeredWidth MaxSurface2DLayeredWidth": {
        35: (64 * K,) * 3,
        50: (16 * K,) * 3,
        60: (32 * K,) * 3,
    },
    "MaxSurface2DLayeredHeight MaxSurfaceCubemapWidth MaxSurfaceCubemapLayeredWidth": {
        35: (32 * K,) * 3,
        50: (16 * K,) * 3,
        60: (32 * K,) * 3,
    },
    "MaxSurface2DWidth MaxSurface2DHeight": {35: (64 * K, 32 * K), 50: (64 * K, 64 * K), 60: (128 * K, 64 * K)},
    "MaxSurface3DWidth MaxSurface3DHeight MaxSurface3DDepth": {
        35: (64 * K, 32 * K, 2 * K),
        50: (4 * K,) * 3,
        60: (16 * K,) * 3,
    },
    "ClusterLaunch": {35: (0,), 90: (1,)},
}


@pytest.mark.parametrize("names", GUIDE, ids=lambda names: names.split()[0])
def test_limits_are_the_programming_guides(names):
    row = GUIDE[names]
    documented = {each: row[max(since for since in row if since <= each)] for each in CAPABILITIES}
    assert {each: tuple(limits_of(each)[name] for name in names.split()) for each in CAPABILITIES} == documented


@pytest.mark.parametrize("version", ["11.8", "13.0"])
def test_a_multiprocessor_holds_the_blocks_and_threads_that_ptxas_allows(version, tmp_path):
    def fits(capability, threads, blocks):
        target = f"sm_{capability}"
        built = assemble(version, tmp_path, target, target, directives=f".maxntid {threads} .minnctapersm {blocks}")
        assert built.returncode == 0, built.stderr
        return "out of range" not in built.stderr

    for capability in capabilities_of(version):
        blocks = limits_of(capability)["MaxBlocksPerMultiprocessor"]
        large_blocks = limits_of(capability)["MaxThreadsPerMultiProcessor"] // 256
        tried = [(32, blocks), (32, blocks + 1), (256, large_blocks), (256, large_blocks + 1)]
        assert [fits(capability, *each) for each in tried] == [True, False, True, False], capability


JUDGED_LIMITS = (
    "ComputeCapabilityMajor ComputeCapabilityMinor WarpSize MaxThreadsPerBlock MaxThreadsPerMultiProcessor "
    "MaxRegistersPerBlock MaxRegistersPerMultiprocessor MaxSharedMemoryPerBlock MaxSharedMemoryPerMultiprocessor "
    "MaxSharedMemoryPerBlockOptin ReservedSharedMemoryPerBlock"
)


def random_kernel(generator, limits):
    """Registers, static and dynamic shared memory, the opt-in, the carveout, the cache's setting and threads."""

    def size(most):
        return generator.choice([0, most, generator.randint(0, most), generator.randint(0, min(most, 4000))])

    static = size(limits["MaxSharedMemoryPerBlock"])
    opt_in = generator.choice([-1, size(limits["MaxSharedMemoryPerBlockOptin"] - static)])
    dynamic = size((opt_in if opt_in >= 0 else limits["MaxSharedMemoryPerBlock"] - static) + generator.randint(0, 1))
    registers = generator.randint(1, generator.choice([32, 255]))
    threads = generator.randint(1, generator.choice([64, 256, 1100]))
    carveout = generator.choice([-1, generator.randint(0, 100)])
    return f"{registers} {static} {dynamic} {opt_in} {carveout} {generator.randrange(4)} {threads}"


@pytest.mark.parametrize("capability", [30, 32, 101, *CAPABILITIES])
def test_occupancy_is_that_of_nvidias_calculator(capability):
    # The newer header has dropped Kepler's barriers, and refuses it.
    headers = toolkit("11.8" if capability < 50 else "13.0") / "include"
    judge = build_host("tests/manuals/occupancy_judge.cpp", f"-I{headers}")
    generator = random.Random(capability)
    limits = limits_of(capability)
    kernels = [random_kernel(generator, limits) for _ in range(2000)]
    gpu = " ".join(str(limits[name]) for name in JUDGED_LIMITS.split())
    theirs = run(judge, stdin="".join(f"{gpu} {kernel}\n" for kernel in kernels)).stdout.splitlines()
    ours = answers(f"occupancy {capability} {kernel}" for kernel in kernels)
    assert [each for each in zip(kernels, ours, theirs, strict=True) if each[1] != each[2]][:5] == []
    assert len({line.split()[0] for line in theirs}) > 10
