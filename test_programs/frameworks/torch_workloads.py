"""torch_workloads.py NAME: a piece of work in PyTorch, which prints a result that is the same on every run."""

import os
import sys
from typing import Any

import torch


def train(batches: Any, device: str = "cuda", wrap: Any = lambda model: model) -> None:
    torch.manual_seed(0)
    torch.backends.cudnn.deterministic = True
    layers = [torch.nn.Conv2d(3, 8, 3), torch.nn.ReLU(), torch.nn.Flatten(), torch.nn.Linear(8 * 14 * 14, 10)]
    model = wrap(torch.nn.Sequential(*layers).to(device))
    optimizer = torch.optim.Adam(model.parameters())
    for batch in batches:
        optimizer.zero_grad()
        loss = model(batch.to(device, non_blocking=True)).square().mean()
        loss.backward()
        optimizer.step()
    print(f"{loss.item():.6f}")


def random_batches(count: int) -> Any:
    return (torch.randn(16, 3, 16, 16) for _ in range(count))


def share_of_free_memory(share: float) -> Any:
    return torch.empty(int(torch.cuda.mem_get_info()[0] * share), dtype=torch.uint8, device="cuda")


def training() -> None:
    train(random_batches(20))


def data_loader() -> None:
    torch.manual_seed(0)
    torch.cuda.init()
    train(torch.utils.data.DataLoader(torch.randn(256, 3, 16, 16), batch_size=16, num_workers=4, pin_memory=True))


def graphs() -> None:
    values = torch.ones(256, 256, device="cuda")
    values @ values
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        values += (values @ values).mean() / 1000
    for _ in range(5):
        graph.replay()
    print(f"{values.sum().item():.2f}")
    sample = (torch.ones(16, 3, 16, 16, device="cuda"),)
    train(random_batches(3), wrap=lambda model: torch.cuda.make_graphed_callables(model, sample))


def profiler() -> None:
    with torch.profiler.profile() as profile:
        train(random_batches(3))
    print(sum(event.name == "cudaLaunchKernel" for event in profile.events()), "launches")


def mixed_precision() -> None:
    torch.manual_seed(0)
    model = torch.nn.TransformerEncoderLayer(256, 4, batch_first=True).cuda()
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    scaler = torch.amp.GradScaler()
    for _ in range(3):
        with torch.autocast("cuda"):
            loss = model(torch.randn(8, 64, 256, device="cuda")).square().mean()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
    print(f"{loss.item():.2f}")


def libraries() -> None:
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True
    values = torch.randn(128, 128, device="cuda", dtype=torch.float64)
    results = [
        torch.linalg.svdvals(values),
        torch.linalg.eigvals(values).abs(),
        torch.linalg.solve(values, values),
        torch.fft.fft2(values).abs(),
        values.relu().to_sparse_csr() @ values,
        values.flatten().sort().values.cumsum(0),
        torch.nn.LSTM(128, 8).cuda().double()(values)[0],
        torch.nn.Conv2d(1, 4, 5).cuda().double()(values[None, None]),
    ]
    print(*(f"{result.sum().item():.2f}" for result in results))


def streams() -> None:
    source = torch.ones(1 << 24).pin_memory()
    side, done = torch.cuda.Stream(priority=-1), torch.cuda.Event(enable_timing=True)
    with torch.cuda.stream(side):
        values = source.cuda(non_blocking=True) * 2
        done.record()
    while not done.query():
        pass
    torch.cuda.current_stream().wait_stream(side)
    values.record_stream(torch.cuda.current_stream())
    print(values.sum().item())


def compiled() -> None:
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    step = torch.compile(lambda values: (values.sin() + 1).sum(), mode="reduce-overhead")
    print(*(f"{step(torch.ones(1024, device='cuda')).item():.2f}" for _ in range(4)))


def distributed() -> None:
    torch.distributed.init_process_group("nccl", store=torch.distributed.HashStore(), rank=0, world_size=1)
    train(random_batches(3), wrap=torch.nn.parallel.DistributedDataParallel)
    torch.distributed.destroy_process_group()


def add_one(_rank: int, shared: Any) -> None:
    shared += 1
    torch.cuda.synchronize()


def shared_tensor() -> None:
    shared = torch.zeros(1024, device="cuda")
    torch.multiprocessing.spawn(add_one, (shared,))
    print(shared.sum().item())


def expandable_segments() -> None:
    os.environ["PYTORCH_CUDA_ALLOC_CONF"] = "expandable_segments:True"
    training()


def allocator_retry() -> None:
    """The first block stays in the allocator's cache, which has to give it back before the second fits."""
    free = torch.cuda.mem_get_info()[0]
    for share in (0.6, 0.7):
        torch.empty(int(free * share), dtype=torch.uint8, device="cuda")
    print(torch.cuda.memory_stats()["num_alloc_retries"], "retry")


def fall_back_to_cpu() -> None:
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    train(random_batches(2), "cuda" if torch.cuda.is_available() else "cpu")


def out_of_memory() -> None:
    kept = [share_of_free_memory(0.6)]
    try:
        kept.append(torch.empty_like(kept[0]))
    except torch.OutOfMemoryError:
        print("out of memory, with", len(kept), "tensor kept")


def device_assert() -> None:
    try:
        torch.zeros(4, device="cuda")[torch.tensor([9], device="cuda")].cpu()
    except RuntimeError as error:
        print(str(error).splitlines()[0])


def read_in_capture() -> None:
    values = torch.ones(4, device="cuda")
    try:
        with torch.cuda.graph(torch.cuda.CUDAGraph()):
            values.sum().item()
    except RuntimeError as error:
        print(str(error).splitlines()[0])


def second_gpu() -> None:
    try:
        torch.cuda.set_device(torch.cuda.device_count())
    except RuntimeError as error:
        print(str(error).splitlines()[0])


if __name__ == "__main__":
    globals()[sys.argv[1]]()
