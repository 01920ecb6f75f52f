"""jax_workloads.py NAME: a piece of work in JAX, which prints a result that is the same on every run."""

import os
import sys

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import jax


def gradient() -> None:
    slope = jax.jit(jax.grad(lambda values: jax.numpy.tanh(values @ values).sum()))
    print(jax.default_backend(), f"{float(slope(jax.numpy.eye(64)).sum()):.2f}")


def libraries() -> None:
    values = jax.numpy.eye(32) * 2
    results = [
        jax.numpy.linalg.inv(values),
        jax.numpy.linalg.svd(values)[1],
        abs(jax.numpy.fft.fft2(values)),
        jax.scipy.signal.convolve2d(values, values[:3, :3]),
    ]
    print(*(f"{float(result.sum()):.1f}" for result in results))


def refused_by_its_allocator() -> None:
    try:
        jax.numpy.ones(1 << 40, dtype="uint8").block_until_ready()
    except jax.errors.JaxRuntimeError as error:
        print(str(error).split(":")[0])


if __name__ == "__main__":
    globals()[sys.argv[1]]()
