"""Images from folders, from files of arrays, and from tables that name them."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from natmal._support.arrays import Array
from natmal._support.files import PathLike, name_of
from natmal._support.progress import note
from natmal.errors import InputError
from natmal.readers.labels import parse_labels
from natmal.readers.media import IMAGE_SUFFIXES, beside
from natmal.readers.sources import Labelled, TextSource

LARGEST_ARRAYS = 1 << 34  # bytes, unpacked


def image_files(source: TextSource) -> list[Path]:
    """The source's files that are images, by their names. Others, such as Thumbs.db, are counted in a note."""
    files = [Path(name_of(file)) for file in source.files]
    images = [file for file in files if file.suffix.lower() in IMAGE_SUFFIXES]
    if images and (others := {*files} - {*images}):
        note(f"{len(others):,} file(s) are left out for not being images, such as {min(others)}")
    return images


def arrays_in(path: Path, split: str) -> tuple[Array, Array | None]:
    """The images of a ``.npy`` or ``.npz`` file, and their labels if it has them.

    Of several sets, such as ``x_train`` and ``x_test``, the one with ``split`` in its name is taken.
    """
    try:
        loaded = np.load(path, "r")
        if isinstance(loaded, np.ndarray):
            arrays = {"images": loaded}
        else:
            with loaded:
                if sum(entry.file_size for entry in loaded.zip.infolist()) > LARGEST_ARRAYS:
                    raise ValueError(f"it unpacks to over the limit of {LARGEST_ARRAYS >> 30} GiB")
                names = [name for name in loaded if split in name.lower()] or list(loaded)
                arrays = {name: np.asarray(loaded[name]) for name in names}
    except (EOFError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be read as NumPy arrays: {error}") from error
    images = [array for array in arrays.values() if array.ndim in (3, 4)]
    labels = [
        array.ravel() for array in arrays.values() if images and array.shape in ((len(images[0]),), (len(images[0]), 1))
    ]
    if len(images) != 1 or len(labels) > 1:
        raise InputError(f"{path} needs one array of images, and at most one of labels. It has: {', '.join(arrays)}")
    return images[0], labels[0] if labels else None


def read_images(location: PathLike, split: str = "train", **table_options: Any) -> Labelled:
    """(images, labels) from a folder with a folder for each class, a ``.npz`` file, or a table of paths and labels.

    Where there are both training and test images, ``split`` chooses. The other options are TextSource's.
    """
    path = Path(location).expanduser()
    if path.suffix.lower() in (".npz", ".npy"):
        images, labels = arrays_in(path, split)
        if labels is None:
            raise InputError(f"{path} has no array of labels")
        return Labelled(list(images), labels.tolist())
    if not path.is_dir():
        cells, names = TextSource(path, **table_options).labelled(require_labels=True)
        return Labelled([beside(str(path), str(cell)) for cell in cells], names)
    if (path / "train").is_dir() and any(each.is_dir() for each in (path / "train").iterdir()):
        path /= split
    files = image_files(TextSource(path))
    loose = [file for file in files if file.parent == path]
    if loose or not files:
        found = f"{loose[0].name} is in none" if loose else "it has no images"
        raise InputError(f"{path} needs a folder of images for each class, and {found}")
    return Labelled(files, parse_labels([file.relative_to(path).parts[0] for file in files]))


def images_in(source: TextSource, split: str) -> Labelled:
    """As ``read_images``, with the source's location and options."""
    location: Any = source.location
    options = {name: getattr(source, name) for name in ("text_column", "label_column", "encoding", "sheet")}
    return read_images(location, split, **options)
