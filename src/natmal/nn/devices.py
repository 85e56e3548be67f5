"""Where, and at what precision, a network runs."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from natmal.errors import InputError


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        return torch.zeros(1, device=name).device
    except (AssertionError, RuntimeError) as error:
        raise InputError(f"The device {name!r} cannot be used: {str(error).splitlines()[0]}") from error


def uses_bfloat16(precision: str, device: torch.device, small_and_varied: bool) -> bool:
    """It is faster only where the processor has instructions for it.

    A CPU also compiles and keeps code for each shape of batch, which small steps of many shapes never repay.
    """
    if precision != "auto":
        return precision == "bfloat16"
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and not small_and_varied and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(min(count, before))
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def without_memory() -> Iterator[None]:
    """Layers are built with no weights, so that a damaged file's sizes reserve nothing."""
    try:
        with torch.device("meta"):
            yield
    except RuntimeError as error:  # such as a negative size
        raise ValueError("its shape cannot be right") from error


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """The caller's own random state is as it was afterwards."""
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.manual_seed(seed)
        yield
