"""Times steps of a small PyTorch model, whose cost is all in launching kernels. It is driven as calls.cu is."""

import sys
import time

import torch


def main() -> None:
    torch.manual_seed(0)
    layers = [module for _ in range(8) for module in (torch.nn.Linear(64, 64), torch.nn.ReLU())]
    model = torch.nn.Sequential(*layers).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    batch = torch.randn(32, 64, device="cuda")
    for line in sys.stdin:
        steps = int(line.split()[1])
        start = time.perf_counter_ns()
        for _ in range(steps):
            optimizer.zero_grad()
            model(batch).square().mean().backward()
            optimizer.step()
        torch.cuda.synchronize()
        print((time.perf_counter_ns() - start) / steps, flush=True)


if __name__ == "__main__":
    main()
