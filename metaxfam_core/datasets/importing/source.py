"""Where bytes come from: a path, an upload, or the files in a folder or zip."""

import bz2
import gzip
import io
import lzma
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from metaxfam_core.datasets.importing import limits
from metaxfam_core.errors import UserError

# A path, or the (file name, bytes) of an upload. A list of them is read as a folder.
OneSource = str | Path | tuple[str, bytes]
Source = OneSource | list[OneSource]

_UTF8_FLAG = 0x800
_PACKED: dict[str, Any] = {".gz": gzip, ".bz2": bz2, ".xz": lzma}


@dataclass(frozen=True)
class File:
    path: PurePosixPath
    size: int
    open: Callable[[], IO[bytes]]

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    def read(self, limit: limits.Limit) -> bytes:
        limit.check(self.size, str(self.path))
        with reading(self.path), self.open() as stream:
            return stream.read(self.size)


@contextmanager
def reading(name: object) -> Iterator[None]:
    """Parsers raise errors of every type on a damaged file. Each becomes one line that names it."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        cause = " ".join(str(getattr(error, "strerror", None) or error).split())[:200].rstrip(".")
        raise UserError(f"Cannot read {name}: {cause or 'the file is damaged'}.") from error


def source_name(source: Source) -> str:
    if isinstance(source, list):
        return f"The set of {len(source):,} files"
    return source[0] if isinstance(source, tuple) else Path(source).expanduser().resolve().name


def is_folder(source: Source) -> bool:
    if isinstance(source, tuple | list):
        return isinstance(source, list)
    return Path(source).expanduser().is_dir()


def has_many_files(source: Source) -> bool:
    return is_folder(source) or source_name(source).lower().endswith(".zip")


def unpacked(file: File) -> File:
    """What a gzip, bzip2 or xz file holds, under its name less that ending."""
    if file.suffix not in _PACKED:
        return file
    with reading(file.path), file.open() as stream, _PACKED[file.suffix].open(stream) as inner:
        content = inner.read(limits.TEXT_BYTES.most + 1)
    limits.TEXT_BYTES.check(len(content), f"{file.path}, as far as it was unpacked,")
    return File(file.path.with_suffix(""), len(content), partial(io.BytesIO, content))


def as_file(source: Source) -> File:
    if isinstance(source, tuple):
        file = File(PurePosixPath(source[0]), len(source[1]), partial(io.BytesIO, source[1]))
    elif isinstance(source, list) or is_folder(source):
        raise UserError(f"{source_name(source)} is a folder. Name one file in it.")
    else:
        path = Path(source).expanduser()
        with reading(source):
            file = _on_disk(path, path.parent)
    if not file.size:
        raise UserError(f"{file.path} is empty.")
    limits.FILE_BYTES.check(file.size, str(file.path))
    return file


@contextmanager
def files_in(source: Source) -> Iterator[list[File]]:
    """The visible files of a folder or zip. A name in a zip is only a label, never a place."""
    if isinstance(source, list):
        # Files of one name are told apart by their folders.
        paths = [Path(each[0] if isinstance(each, tuple) else each).absolute() for each in source]
        root = os.path.commonpath([path.parent for path in paths])
        inside = (PurePosixPath(path.relative_to(root).as_posix()) for path in paths)
        files = [replace(as_file(each), path=at) for each, at in zip(source, inside, strict=True)]
        yield _visible(files, source_name(source))
        return
    if is_folder(source) and not isinstance(source, tuple):
        folder = Path(source).expanduser()
        found = islice(filter(Path.is_file, folder.rglob("*")), limits.FILES.most + 1)
        with reading(source):
            files = [_on_disk(path, folder) for path in found]
        yield _visible(files, str(source))
        return
    file = as_file(source)
    if file.suffix != ".zip":
        raise UserError(f"{file.path} is not a folder or zip with one sub-folder a family.")
    with ExitStack() as opened:
        with reading(file.path):
            archive = ZipFile(opened.enter_context(file.open()))
        yield _visible(zipped_files(archive, str(file.path)), str(file.path))


def zipped_files(archive: ZipFile, name: str) -> list[File]:
    entries = [entry for entry in archive.infolist() if not entry.is_dir()]
    # Only these two methods are unpacked a bounded piece at a time.
    if any(entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for entry in entries):
        raise UserError(f"{name} uses an unusual compression. Zip it again with the default one.")
    return [
        File(
            PurePosixPath(_entry_name(entry).replace("\\", "/").lstrip("/")),
            entry.file_size,
            partial(archive.open, entry),
        )
        for entry in entries
    ]


def _entry_name(entry: ZipInfo) -> str:
    """macOS writes names in UTF-8 without saying so, and they are then read as code page 437."""
    if not entry.flag_bits & _UTF8_FLAG:
        with suppress(UnicodeError):
            return entry.filename.encode("cp437").decode()
    return entry.filename


def _on_disk(path: Path, root: Path) -> File:
    inside = PurePosixPath(path.relative_to(root).as_posix())
    return File(inside, path.stat().st_size, lambda: path.open("rb"))


def _visible(files: list[File], name: str) -> list[File]:
    limits.FILES.check(len(files), name)
    visible = [
        file
        for file in files
        if not any(part.startswith(".") or part == "__MACOSX" for part in file.path.parts)
    ]
    limits.UNPACKED_BYTES.check(sum(file.size for file in visible), name)
    return visible
