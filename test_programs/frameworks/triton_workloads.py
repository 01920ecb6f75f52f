"""triton_workloads.py NAME: a kernel in Triton, which prints a result that is the same on every run."""

import sys
from typing import Any

import torch
import triton
import triton.language as tl


@triton.jit  # type: ignore[misc]  # Triton is not installed where mypy runs
def scale(source: tl.tensor, target: tl.tensor, count: tl.int32, stride: tl.int64, width: tl.constexpr) -> None:
    places = tl.program_id(0) * width + tl.arange(0, width)
    values = tl.load(source + places.to(tl.int64) * stride, mask=places < count)  # fault
    tl.store(target + places, values * 2, mask=places < count)


def run(kernel: Any, stride: int, **options: int) -> None:
    source = torch.arange(1000, dtype=torch.float32, device="cuda")
    target = torch.empty_like(source)
    kernel[lambda chosen: (triton.cdiv(1000, chosen["width"]),)](source, target, 1000, stride, **options)  # launch
    print(target.sum().item())


def own_kernel() -> None:
    run(scale, 1, width=256)


def autotuned() -> None:
    run(triton.autotune([triton.Config({"width": width}) for width in (64, 1024)], key=["count"])(scale), 1)


def far_load() -> None:
    try:
        run(scale, 1 << 30, width=256)
    except RuntimeError as error:
        # Which error it is depends on where the addresses land.
        print(str(error).partition(":")[0])


if __name__ == "__main__":
    globals()[sys.argv[1]]()
