"""The answer to a name that ``natmal.models`` lacks."""

from typing import NoReturn

from natmal._support.left_out import REASONS


def refuse(name: str) -> NoReturn:
    """Raise the ``AttributeError``, which for one of gensim's topic models says that they are left out."""
    reason = REASONS.get(f"natmal.models.{name}")
    raise AttributeError(f"module 'natmal.models' has no attribute {name!r}" + (f". {reason}" if reason else ""))
