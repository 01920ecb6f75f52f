"""The workloads in test_programs/frameworks, and what cuwhy should make of each."""

import os
import sys

from support.programs import ROOT

from real_programs.running import Program

HEALTHY = {
    "PyTorch": "training data_loader graphs profiler mixed_precision libraries streams compiled distributed",
    "CuPy": "arrays own_kernel_in_graph",
    "JAX": "gradient libraries",
    "Triton": "own_kernel autotuned",
}
OTHERS = [
    ("PyTorch", "allocator_retry", "clean, handled"),
    ("PyTorch", "shared_tensor", "clean, handled"),
    ("PyTorch", "expandable_segments", "clean, handled"),  # it tries a kind of handle that needs a fabric
    ("PyTorch", "out_of_memory", "memory.exhausted"),
    ("PyTorch", "device_assert", "fault.failed-assert"),
    ("PyTorch", "read_in_capture", "capture.uncapturable-call, capture.invalidated"),
    ("PyTorch", "second_gpu", "device.no-such-ordinal"),
    ("PyTorch", "fall_back_to_cpu", "environment.devices-hidden"),
    ("CuPy", "pool_retry", "clean, handled"),
    ("CuPy", "bad_copy", "copy.exceeds-allocation"),
    ("Triton", "far_load", "fault.(bad-access|kernel-stopped)"),  # by where its addresses land
    ("JAX", "refused_by_its_allocator", "clean"),  # no CUDA call fails, so cuwhy has nothing to say
]
FILLING_THE_GPU = {"allocator_retry", "out_of_memory", "pool_retry"}
TOOLS = [
    ["compute-sanitizer", "--log-file", os.devnull],
    ["ncu", "--clock-control=none", "-c", "2", "--log-file", os.devnull],
]


def command(framework: str, name: str) -> list[str]:
    file = ROOT / f"test_programs/frameworks/{'torch' if framework == 'PyTorch' else framework.lower()}_workloads.py"
    return [sys.executable, str(file), name]


def programs() -> list[Program]:
    healthy = [(framework, name, "clean") for framework, names in HEALTHY.items() for name in names.split()]
    return [
        Program(framework, name, command(framework, name), on_gpu=result, alone=name in FILLING_THE_GPU)
        for framework, name, result in healthy + OTHERS
    ] + [
        # Only one process at a time can read the GPU's counters.
        Program("PyTorch training under", tool[0], tool + command("PyTorch", "training"), alone=tool[0] == "ncu")
        for tool in TOOLS
    ]
