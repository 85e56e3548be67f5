"""Opening files that may be compressed, and writing files so that a failure loses nothing."""

import errno
import glob
import gzip
import importlib
import io
import lzma
import os
import platform
import re
import shutil
import stat
import sys
import tempfile
import uuid
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from natmal._support.arrivals import Arrivals
from natmal.errors import FormatError, TruncatedFileError

PathLike = str | os.PathLike[str]
Target = PathLike | IO[bytes]

_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_COMPRESSIONS = {
    ".gz": ("gzip", rb"\x1f\x8b\x08"),
    ".bz2": ("bz2", rb"BZh[1-9](1AY&SY|\x17rE8P)"),
    ".xz": ("lzma", rb"\xfd7zXZ\x00"),
    ".zst": (_ZSTD, rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"),  # the first frame may be a skippable one
}
_MAGIC_LENGTH = 10
_STANDARD_STREAMS = {"stdout": 1, "stderr": 2}
_DESCRIPTOR_NAME = re.compile(r"/dev/(stdout|stderr)|/(?:dev|proc/self)/fd/(\d{1,9})")
_MOST_LINKS = 40
_WRITE_BEHIND = 1 << 21  # bytes


def is_path(value: object) -> bool:
    """Whether ``value`` names a file, rather than being an open one or the data itself."""
    return isinstance(value, str | os.PathLike)


def local_path(path: PathLike) -> Path:
    """A path that a user gave, with ``~`` expanded. A name such as ``~draft.csv`` stays as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 - Path.expanduser raises where ~name is no user


def name_of(target: Target) -> str:
    """What messages call a file or stream."""
    return str(target if is_path(target) else getattr(target, "name", "the stream"))


def plain_suffix(name: str) -> str:
    """The lower-case suffix before any compression suffix: ``.csv`` for ``A.CSV.gz``."""
    path = Path(name.lower())
    return (path.with_suffix("") if path.suffix in _COMPRESSIONS else path).suffix


class _Borrowed(io.RawIOBase):
    """A stream that stays open afterwards, with the bytes that were read to recognise it put back."""

    def __init__(
        self, stream: IO[bytes], name: str, head: bytes = b"", damage: tuple[type[Exception], ...] = ()
    ) -> None:
        self._stream, self.name, self._head, self._damage = stream, name, head, damage

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data, self._head = self._head[: len(buffer)], self._head[len(buffer) :]
        try:
            data += self._stream.read(len(buffer) - len(data))
        except EOFError as error:
            raise TruncatedFileError(f"{self.name}: the compressed file is cut short") from error
        except self._damage as error:
            raise FormatError(f"{self.name}: the compressed data is damaged ({error})") from error
        buffer[: len(data)] = data
        return len(data)


def is_pipe(source: Target) -> bool:
    """Whether another program feeds this file or stream while it is read."""
    try:
        status = local_path(source).stat() if isinstance(source, str | os.PathLike) else os.fstat(source.fileno())
    except (AttributeError, OSError):
        return False
    # Any other stream may have bytes in a buffer of its own, or be a decompressor over the pipe.
    is_unread = is_path(source) or source is getattr(sys.stdin, "buffer", None)
    return is_unread and (stat.S_ISFIFO(status.st_mode) or stat.S_ISSOCK(status.st_mode))


@contextmanager
def reading(source: Target, live: bool = False) -> Iterator[io.BufferedReader]:
    """The bytes of a file or stream, decompressed if they start like gzip, bzip2, xz or Zstandard.

    Only a plain file on disk comes back seekable. If ``live``, the source is a pipe, and ``read1`` gives what has
    arrived.
    """
    name = name_of(source)
    with ExitStack() as stack:
        stream: Any = stack.enter_context(local_path(name).open("rb")) if is_path(source) else source
        if live:
            stream = io.BufferedReader(Arrivals(stream.fileno()), 1 << 20)
            head = stream.peek(_MAGIC_LENGTH)
        elif is_path(source) and stream.seekable():
            head = stream.read(_MAGIC_LENGTH)
            stream.seek(0)
        else:
            head = stream.read(_MAGIC_LENGTH)
            stream = io.BufferedReader(_Borrowed(stream, name, head))
        for module_name, magic in _COMPRESSIONS.values():
            if re.match(magic, head):
                module = importlib.import_module(module_name)
                damage = (OSError, zlib.error, lzma.LZMAError, getattr(module, "ZstdError", OSError))
                stream = io.BufferedReader(
                    _Borrowed(stack.enter_context(module.open(stream, "rb")), name, damage=damage)
                )
        yield stream


@contextmanager
def seekable(stream: IO[bytes]) -> Iterator[IO[bytes]]:
    """The stream itself if it is a file on disk, or else a temporary copy of it."""
    if stream.seekable():
        yield stream
        return
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy, 1 << 20)
        copy.seek(0)
        yield copy


def _descriptor(path: Path) -> int | None:
    """The open file that a name such as ``/dev/stdout``, or a link to it, stands for."""
    for _ in range(_MOST_LINKS):
        if found := _DESCRIPTOR_NAME.fullmatch(os.path.abspath(path)):  # noqa: PTH100 - resolve() would follow it
            return _STANDARD_STREAMS.get(found[1]) or int(found[2])
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def _is_device(path: Path) -> bool:
    """Whether it is written in place. The file behind ``/dev/stdout`` belongs to the shell, and is never replaced."""
    return _descriptor(path) is not None or (path.exists() and not path.is_file() and not path.is_dir())


def is_plain_file(path: PathLike) -> bool:
    """Whether writing to ``path`` makes an uncompressed file on disk."""
    return Path(path).suffix.lower() not in _COMPRESSIONS and not _is_device(local_path(path))


def check_writable(path: PathLike) -> None:
    """Fail now, before a long job, if its result could not be written to ``path``."""
    if _is_device(local_path(path)):
        return
    target = local_path(path).resolve()
    if target.is_dir():
        raise IsADirectoryError(errno.EISDIR, "This is a folder; name a file", str(path))
    # Not tempfile: on Windows it takes a refusal for a clash of names, and tries others for hours (cpython#66305).
    probe = target.with_name(f".natmal.{uuid.uuid4().hex}.probe")
    try:
        probe.touch(exist_ok=False)
        probe.unlink()
    except OSError as error:
        raise OSError(error.errno, f"Cannot write there: {error.strerror}", str(path)) from None


@contextmanager
def draft_folder(path: PathLike) -> Iterator[Path]:
    """A private folder beside ``path`` for unfinished work, which is removed afterwards.

    It is named for this machine and process, so that the next write removes one that a killed process left.
    """
    import psutil

    target = local_path(path).resolve()
    prefix = f".{target.name[:50]}.{zlib.crc32(platform.node().encode()):08x}."
    for old in target.parent.glob(f"{glob.escape(prefix)}*.part"):
        process = old.name.removeprefix(prefix).partition(".")[0]
        if process.isdecimal() and not psutil.pid_exists(int(process)):
            shutil.rmtree(old, ignore_errors=True)
    folder = target.with_name(f"{prefix}{os.getpid()}.{uuid.uuid4().hex[:8]}.part")
    folder.mkdir(mode=0o700)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a new path to write. It takes the place of ``path`` only when it is whole and on disk."""
    check_writable(path)
    target = local_path(path).resolve()
    with draft_folder(target) as folder:
        draft = folder / target.name
        draft.touch()
        mode = (target if target.exists() else draft).stat().st_mode
        draft.chmod(mode | 0o600)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.chmod(mode)
        draft.replace(target)


def _release_cache(path: Path, start: int = 0, size: int = 0) -> None:
    """Start sending a file's unwritten pages to the disk, and free those that are there already."""
    with path.open("rb", buffering=0) as file:
        os.posix_fadvise(file.fileno(), start, size, os.POSIX_FADV_DONTNEED)


class _Draft(io.FileIO):
    """A new file that goes to the disk while it is being written, so that little is left to wait for at its end.

    The file that it will replace, if there is one, gives up its cached pages for the draft to use. All this is only
    advice to the system, so its failures are ignored.
    """

    def __init__(self, path: Path, replaced: Path) -> None:
        self._path, self._replaced, self._sent = path, replaced, 0
        self._background = ThreadPoolExecutor(1, "natmal")
        super().__init__(str(path), "wb")

    def write(self, data: Any) -> int:
        written = super().write(memoryview(data)[:_WRITE_BEHIND])
        if (unsent := self.tell() - self._sent) >= _WRITE_BEHIND and hasattr(os, "posix_fadvise"):
            with suppress(RuntimeError):  # no thread starts once Python is exiting
                if not self._sent:
                    self._background.submit(_release_cache, self._replaced)
                self._background.submit(_release_cache, self._path, self._sent, unsent)
            self._sent += unsent
        return written

    def close(self) -> None:
        self._background.shutdown(cancel_futures=True)
        super().close()


@contextmanager
def writing(target: Target, append: bool = False) -> Iterator[IO[bytes]]:
    """A binary stream to ``target``, compressed if its suffix says so and replaced atomically."""
    if not isinstance(target, str | os.PathLike):
        yield target
        return
    path = local_path(target)
    suffix = path.suffix.lower()
    with ExitStack() as stack:
        stream: Any
        if (descriptor := _descriptor(path)) is not None:  # opening it anew would empty the file of ``>> log``
            stream = stack.enter_context(os.fdopen(descriptor, "wb", closefd=False))
        elif append or _is_device(path):
            stream = stack.enter_context(path.open("ab" if append else "wb"))
        else:
            stream = stack.enter_context(io.BufferedWriter(_Draft(stack.enter_context(replacing(path)), path)))
        if suffix == ".gz":  # with no name or time in its header, the same content gives the same bytes
            stream = stack.enter_context(gzip.GzipFile("", "wb", fileobj=stream, mtime=0))
        elif suffix in _COMPRESSIONS:
            stream = stack.enter_context(importlib.import_module(_COMPRESSIONS[suffix][0]).open(stream, "wb"))
        yield stream
