"""Fast word vectors and text models from raw text, Korean first."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from natmal import datasets, models, text, utils
    from natmal.corpus.sources import TextSource
    from natmal.errors import NatmalError
    from natmal.models import FastText, KeyedVectors, Phrases, Word2Vec
    from natmal.models.compression import compress
    from natmal.saving import load
    from natmal.tasks.classifier import Classifier

# Imported when first used, so that `import natmal` and the command line start at once.
_MODULES = ("datasets", "models", "nn", "text", "utils")
_HOMES = {
    "Classifier": "tasks.classifier",
    "FastText": "models",
    "KeyedVectors": "models",
    "NatmalError": "errors",
    "Phrases": "models",
    "TextSource": "corpus.sources",
    "Word2Vec": "models",
    "compress": "models.compression",
    "load": "saving",
}

__all__ = [
    "Classifier",
    "FastText",
    "KeyedVectors",
    "NatmalError",
    "Phrases",
    "TextSource",
    "Word2Vec",
    "compress",
    "datasets",
    "load",
    "models",
    "text",
    "utils",
]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f"natmal.{name}")
    if name in _HOMES:
        return getattr(importlib.import_module(f"natmal.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'natmal' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
