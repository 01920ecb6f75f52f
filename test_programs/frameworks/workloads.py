"""workloads.py NAME: a piece of work in PyTorch, CuPy or JAX, which prints a result that is the same on every run."""

import sys
from collections.abc import Callable
from typing import Any


def train(steps: int, batches: Any = None) -> None:
    import torch

    torch.manual_seed(0)
    torch.backends.cudnn.deterministic = True
    layers = [torch.nn.Conv2d(3, 8, 3), torch.nn.ReLU(), torch.nn.Flatten(), torch.nn.Linear(8 * 14 * 14, 10)]
    model = torch.nn.Sequential(*layers).cuda()
    optimizer = torch.optim.Adam(model.parameters())
    for batch in batches or (torch.randn(16, 3, 16, 16) for _ in range(steps)):
        optimizer.zero_grad()
        loss = model(batch.cuda(non_blocking=True)).square().mean()
        loss.backward()
        optimizer.step()
    print(f"{loss.item():.6f}")


def torch_data_loader() -> None:
    import torch

    torch.manual_seed(0)
    torch.cuda.init()
    train(0, torch.utils.data.DataLoader(torch.randn(256, 3, 16, 16), batch_size=16, num_workers=4, pin_memory=True))


def torch_graphs() -> None:
    import torch

    values = torch.ones(256, 256, device="cuda")
    values @ values
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        values += (values @ values).mean() / 1000
    for _ in range(5):
        graph.replay()
    print(f"{values.sum().item():.2f}")


def torch_profiler() -> None:
    import torch

    with torch.profiler.profile() as profile:
        train(3)
    print(sum(event.name == "cudaLaunchKernel" for event in profile.events()), "launches")


def torch_out_of_memory() -> None:
    import torch

    kept = [torch.empty(1 << 30, dtype=torch.uint8, device="cuda") for _ in range(2)]
    try:
        torch.empty(1 << 40, dtype=torch.uint8, device="cuda")
    except torch.OutOfMemoryError:
        print("out of memory, with", len(kept), "tensors kept")


def torch_device_assert() -> None:
    import torch

    try:
        torch.zeros(4, device="cuda")[torch.tensor([9], device="cuda")].cpu()
    except RuntimeError as error:
        print(str(error).splitlines()[0])


def cupy_arrays() -> None:
    import cupy

    values = cupy.arange(1 << 16, dtype=cupy.float64).reshape(256, 256)
    with cupy.cuda.Stream():
        print(float((values @ values).sum()), float(cupy.sort(-values.ravel())[0]))


def cupy_bad_copy() -> None:
    import cupy

    runtime = cupy.cuda.runtime
    try:
        runtime.memcpy(runtime.malloc(1000), runtime.malloc(4000), 4000, runtime.memcpyDeviceToDevice)
    except runtime.CUDARuntimeError as error:
        print(error)


def jax_gradient() -> None:
    import jax

    gradient = jax.jit(jax.grad(lambda values: jax.numpy.tanh(values @ values).sum()))
    print(jax.default_backend(), f"{float(gradient(jax.numpy.eye(64)).sum()):.2f}")


WORKLOADS: dict[str, Callable[[], None]] = {
    "torch_training": lambda: train(20),
    **{
        workload.__name__: workload
        for workload in (
            torch_data_loader,
            torch_graphs,
            torch_profiler,
            torch_out_of_memory,
            torch_device_assert,
            cupy_arrays,
            cupy_bad_copy,
            jax_gradient,
        )
    },
}

if __name__ == "__main__":
    print(*WORKLOADS) if sys.argv[1] == "--list" else WORKLOADS[sys.argv[1]]()
