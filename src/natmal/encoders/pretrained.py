"""A pretrained sentence encoder, kept by name and revision. Its weights stay out of the model file."""

import dataclasses
import os
import re
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import xxhash

from natmal._support.arrays import Array
from natmal._support.files import PathLike, local_path
from natmal._support.progress import progress_bar
from natmal.errors import DownloadError, InputError, MissingFileError, import_extra
from natmal.formats.container import Record
from natmal.text.tokenizer import without_surrogates

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_TEXTS_AT_A_TIME = 1024
_LONGEST_TEXT = 100_000  # characters; models read far fewer, and tokenising the rest would only take time

# One model is kept loaded, so that cross-validation and repeated loads do not read it again. Its tokenizer must
# not be used by two threads at once.
_lock = threading.Lock()
_loaded: dict[tuple[object, ...], Any] = {}


def _folder_revision(folder: Path) -> str:
    """A checksum of the folder's visible files."""
    digest = xxhash.xxh3_64()
    for path in sorted(folder.rglob("*")):
        if path.is_file() and not any(part.startswith(".") for part in path.relative_to(folder).parts):
            with path.open("rb") as file:
                while block := file.read(1 << 20):
                    digest.update(block)
    return digest.hexdigest()


def _hub_revision(name: str) -> str:
    """The commit that the name stands for now. The hub's cache keeps a file in a folder of that name."""
    hub = import_extra("huggingface_hub", "pretrained")
    try:
        try:
            file = hub.hf_hub_download(name, "modules.json")
        except hub.errors.EntryNotFoundError:  # a plain transformer
            file = hub.hf_hub_download(name, "config.json")
    except (OSError, hub.errors.EntryNotFoundError) as error:
        raise DownloadError(f"{name} is not a folder, and could not be fetched: {_first_line(error)}") from error
    return Path(file).parent.name


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]


@dataclasses.dataclass(frozen=True)
class PretrainedEncoder:
    kind = "pretrained"

    name: str  # on the Hugging Face hub, or a folder's whole path
    revision: str  # a commit, or the folder's checksum
    is_folder: bool
    inner_layers: bool
    size: int

    @classmethod
    def named(cls, choice: PathLike, inner_layers: bool = False, device: str = "auto") -> Self:
        """Open a folder, or fetch a model of the hub. ``inner_layers`` adds features that suit a classifier."""
        import_extra("sentence_transformers", "pretrained")
        folder = local_path(choice)
        if folder.is_dir():
            encoder = cls(str(folder.resolve()), _folder_revision(folder), True, inner_layers, 0)
        elif isinstance(choice, str) and _HUB_NAME.fullmatch(choice):
            encoder = cls(choice, _hub_revision(choice), False, inner_layers, 0)
        else:
            raise MissingFileError(f"The encoder {os.fspath(choice)!r} is neither a folder nor a name like owner/model")
        with _lock:
            return dataclasses.replace(encoder, size=encoder._model(device).encode([""]).shape[1])

    @property
    def description(self) -> str:
        return self.name

    def _model(self, device: str) -> Any:
        key = self.name, self.revision, self.inner_layers, device
        if key not in _loaded:
            _loaded.clear()
            _loaded[key] = self._load(device)
        return _loaded[key]

    def _load(self, device: str) -> Any:
        import_extra("sentence_transformers", "pretrained")
        from natmal.nn.devices import choose_device
        from natmal.nn.sentence_model import load_sentence_model

        if self.is_folder and not Path(self.name).is_dir():
            raise MissingFileError(f"This model needs the encoder that it was trained with, in the folder {self.name}")
        if self.is_folder and _folder_revision(Path(self.name)) != self.revision:
            raise InputError(f"The encoder in {self.name} has changed since this model was trained with it")
        chosen = choose_device(device)
        try:
            return load_sentence_model(self.name, None if self.is_folder else self.revision, chosen, self.inner_layers)
        except (OSError, KeyError, RuntimeError, TypeError, ValueError) as error:
            raise InputError(f"The encoder {self.name} cannot be used: {_first_line(error)}") from error

    def encode(self, texts: Sequence[str], device: str = "auto") -> Array:
        vectors = np.zeros((len(texts), self.size), np.float32)
        with _lock, progress_bar("Encoding", len(texts), "texts") as advance:
            for start in range(0, len(texts), _TEXTS_AT_A_TIME):
                some = [without_surrogates(text[:_LONGEST_TEXT]) for text in texts[start : start + _TEXTS_AT_A_TIME]]
                encoded = self._model(device).encode(some, normalize_embeddings=True, show_progress_bar=False)
                if encoded.shape[1] != self.size:
                    raise InputError(f"The encoder {self.name} is not the one that this model was trained with")
                vectors[start : start + len(some)] = encoded
                advance(len(some))
        return vectors

    def to_record(self) -> Record:
        return Record(self.kind, dataclasses.asdict(self))

    @classmethod
    def from_record(cls, record: Record) -> Self:
        encoder = cls(**record.header)
        record.require(encoder.is_folder or _HUB_NAME.fullmatch(encoder.name), "encoder's name")
        record.require(isinstance(encoder.size, int) and encoder.size > 0, "encoder's size")
        return encoder
