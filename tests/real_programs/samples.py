"""NVIDIA's samples for CUDA 11.8: those that need no display and none of the maths libraries."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from real_programs.running import ROOT, Program

SAMPLES = """
    alignedTypes asyncAPI bandwidthTest binaryPartitionCG binomialOptions BlackScholes cdpSimplePrint clock
    concurrentKernels convolutionSeparable convolutionTexture cppIntegration cppOverload cudaTensorCoreGemm deviceQuery
    fastWalshTransform fp16ScalarProduct graphMemoryFootprint graphMemoryNodes histogram inlinePTX jacobiCudaGraphs
    matrixMul mergeSort newdelete quasirandomGenerator reductionMultiBlockCG scalarProd scan shfl_scan simpleAssert
    simpleAtomicIntrinsics simpleAttributes simpleCallback simpleCooperativeGroups simpleCubemapTexture simpleCudaGraphs
    simpleHyperQ simpleIPC simpleLayeredTexture simpleMultiCopy simpleMultiGPU simpleOccupancy simpleP2P
    simplePitchLinearTexture simplePrintf simpleSeparateCompilation simpleStreams simpleSurfaceWrite simpleTemplates
    simpleTexture simpleVoteIntrinsics simpleZeroCopy SobolQRNG StreamPriorities streamOrderedAllocation
    streamOrderedAllocationP2P systemWideAtomics template threadFenceReduction topologyQuery transpose vectorAdd
    warpAggregatedAtomicsCG
""".split()  # noqa: SIM905
FOR_WRONG_TARGET = ["vectorAdd", "simpleTexture", "simpleSurfaceWrite"]
STRIPPED = ["matrixMul", "simpleTexture", "simpleCudaGraphs", "simpleIPC", "vectorAdd-sm_75"]
# On the GPU, and simulated. No kernel runs in a simulation, so none asserts.
NOT_CLEAN = {
    "simpleAssert": ("fault.failed-assert", "clean"),
    "cdpSimplePrint": ("device.unsupported-limit", "device.unsupported-limit"),
}
WRONG_TARGET = ("target.no-code-for-gpu", "target.no-code-for-gpu")


def toolkit(name: str) -> Path:
    return Path(subprocess.check_output([ROOT / "scripts/toolkit", name], text=True).strip())


def build(folder: Path, jobs: int) -> None:
    samples, cuda = toolkit("samples"), toolkit("11.8")

    def build_one(name: str, target: str) -> None:
        (source,) = samples.glob(f"Samples/*/{name}")
        program = folder / (name if target == "90" else f"{name}-sm_{target}") / "program"
        if program.exists():
            return
        program.parent.mkdir(parents=True, exist_ok=True)
        if (source / "data").exists():
            shutil.copytree(source / "data", program.parent / "data", dirs_exist_ok=True)
        makefile = (source / "Makefile").read_text()
        sources = [path for path in sorted(source.glob("*.c[pu]*")) if f":{path.name}" in makefile]
        sources += [path for path in samples.glob("Common/*.cpp") if f"Common/{path.name}" in makefile]
        flags = ["-rdc=true", "-lcudadevrt"] if " -dc" in makefile else []
        flags += [f"-gencode=arch=compute_{target},code=sm_{target}", f"-I{samples}/Common", "-w", "-Xcompiler=-g1,-O1"]
        subprocess.run([cuda / "bin/nvcc", "-ccbin", "g++-11", *sources, *flags, "-o", program], check=True)

    with ThreadPoolExecutor(jobs) as pool:
        wanted = [(name, "90") for name in SAMPLES] + [(name, "75") for name in FOR_WRONG_TARGET]
        list(pool.map(lambda pair: build_one(*pair), wanted))
    for name in STRIPPED:
        shutil.copytree(folder / name, folder / f"{name}-stripped", dirs_exist_ok=True)
        subprocess.run(["strip", folder / f"{name}-stripped/program"], check=True)


def sample(name: str, folder: Path) -> Program:
    source, *variants = name.split("-")
    group = "Samples" + "".join(", stripped" if part == "stripped" else f", for {part} alone" for part in variants)
    on_gpu, simulated = WRONG_TARGET if "sm_75" in variants else NOT_CLEAN.get(source, ("clean", "clean"))
    alone = name == "simpleIPC-stripped"
    return Program(group, source, ["./program"], folder / name, on_gpu, simulated, prints_timings=True, alone=alone)


def programs(folder: Path) -> list[Program]:
    return [sample(name, folder) for name in [*SAMPLES, *(f"{name}-sm_75" for name in FOR_WRONG_TARGET)]] + [
        sample(f"{name}-stripped", folder) for name in STRIPPED
    ]
