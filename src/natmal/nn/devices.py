"""Where, and at what precision, a network runs."""

import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, cast

import torch
from torch import Tensor

from natmal._support.arrays import Array
from natmal.errors import InputError
from natmal.nn.thread_limits import safe_after_a_fork

CPU = torch.device("cpu")
_accelerator_lock = threading.RLock()


def _renew_lock() -> None:
    """A forked child lacks the thread that may have held it."""
    global _accelerator_lock
    _accelerator_lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


@contextmanager
def one_thread_on_accelerators() -> Iterator[None]:
    """Wait for this thread's turn. Two threads that use MPS at once abort the process (pytorch#197805)."""
    with _accelerator_lock:
        yield


def _working_device(name: str) -> torch.device:
    """The device, with its index, once it has run an operation."""
    with one_thread_on_accelerators():
        return torch.zeros(1, device=name).add(1).device


def choose_device(name: str) -> torch.device:
    """The device of this name. ``auto`` is CUDA if that works, and otherwise the CPU.

    CUDA can be present and yet not work: in a forked child, or on a card that this PyTorch has no code for.
    ``auto`` never chooses MPS, whose operations differ between versions of PyTorch and macOS.
    """
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return CPU
    try:
        return _working_device("cuda" if name == "auto" else name)
    except (AssertionError, ImportError, RuntimeError) as error:
        if name == "auto":
            return CPU
        raise InputError(f"The device {name!r} cannot be used: {str(error).splitlines()[0]}") from error


def sent(array: Array, device: torch.device) -> Tensor:
    """The array on the device. From pinned memory, a GPU takes it without the host waiting for earlier work."""
    tensor = torch.from_numpy(array)
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


@contextmanager
def without_tf32() -> Iterator[None]:
    """Keep cuDNN from rounding its inputs to TF32, with which results would differ visibly from the CPU's.

    Since PyTorch 2.9 each kind of layer has a setting, and reading the older one raises if a program has used those.
    """
    cudnn: Any = torch.backends.cudnn
    if hasattr(cudnn, "conv"):
        # In some releases, cudnn.rnn turns into a module without the setting once a recurrent layer is on a GPU.
        recurrent = type(cudnn.conv)("cuda", "rnn")
        owners, name, exact = [cudnn.conv, recurrent], "fp32_precision", cast(object, "ieee")
    else:
        owners, name, exact = [cudnn], "allow_tf32", False
    before = [getattr(owner, name) for owner in owners]
    try:
        for owner in owners:
            setattr(owner, name, exact)
        yield
    finally:
        for owner, value in zip(owners, before, strict=True):
            setattr(owner, name, value)


def without_autocast(device: torch.device) -> AbstractContextManager[object]:
    """For arithmetic that needs float32. On a device that has no autocast, even turning it off would raise."""
    return torch.autocast(device.type, enabled=False) if torch.amp.is_autocast_available(device.type) else nullcontext()


def uses_bfloat16(precision: str, device: torch.device, small_and_varied: bool) -> bool:
    """Whether to train in bfloat16, which is faster only where the processor has instructions for it.

    A CPU also compiles and keeps code for each shape of batch, which small steps of many shapes never repay.
    """
    if precision != "auto":
        return precision == "bfloat16"
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    if device.type != "cpu" or small_and_varied:
        return False
    has_instructions = getattr(torch.cpu, "_is_avx512_bf16_supported", None)  # private, so it may go
    return has_instructions is not None and has_instructions()


@contextmanager
def without_memory() -> Iterator[None]:
    """Build layers with no weights, so that a damaged file's sizes reserve nothing."""
    try:
        with torch.device("meta"):
            yield
    except RuntimeError as error:  # such as a negative size
        raise ValueError("its shape cannot be right") from error


@contextmanager
def seeded(seed: int, device: torch.device = CPU) -> Iterator[None]:
    """Seed the CPU's generator and this device's, and put the caller's random state back afterwards.

    ``torch.manual_seed`` would also seed every other GPU. Every new network is built inside this.
    """
    seed %= 2**64
    with safe_after_a_fork(), torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        if device.type == "cpu":
            yield
            return
        backend = torch.get_device_module(device.type)
        before = backend.get_rng_state(device)
        backend.set_rng_state(torch.Generator(device).manual_seed(seed).get_state(), device)
        try:
            yield
        finally:
            backend.set_rng_state(before, device)
