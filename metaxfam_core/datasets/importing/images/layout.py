"""Which files in a folder or zip are cells, and of which family."""

import re
from pathlib import PurePosixPath
from unicodedata import normalize

from metaxfam_core.datasets.importing import limits
from metaxfam_core.datasets.importing.array_files import array_shapes
from metaxfam_core.datasets.importing.images.formats import ARRAYS, CELL_FILES, CELL_FORMATS
from metaxfam_core.datasets.importing.images.photographs import IMAGE_FILES
from metaxfam_core.datasets.importing.images.pictures import PICTURES
from metaxfam_core.datasets.importing.source import File
from metaxfam_core.datasets.importing.tables.stacking import is_table_file
from metaxfam_core.errors import UserError, listed, unknown_name

_ARCHIVE_CELLS = re.compile(r"(?:clean\d+_)?(.+)__x\.npy", re.IGNORECASE)
_SPLITS = frozenset({"train", "test", "val", "valid", "validation", "crossval"})
_NOT_A_CELL = re.compile(r"labels\.csv|(?:readme|licen[cs]e|notes)\.txt", re.IGNORECASE)


def families_of(files: list[File], source: str) -> dict[File, str]:
    """The files that hold cells, each with its family."""
    found = _archive_layout(files) or _folder_layout(files)
    if not found:
        raise UserError(
            f"{source} has no families of cells. Give each family a sub-folder of {CELL_FORMATS} "
            "files, or one file that holds a stack. For a flat folder, give --labels a table of "
            "each file's family."
        )
    limits.FAMILIES.check(len(set(found.values())), source)
    return {file: normalize("NFC", family) for file, family in found.items()}


def image_folders(files: list[File], source: str) -> dict[File, tuple[str, str]]:
    """The files that hold images, each with its family and its class, or "" for none."""
    found = {file: (family, "") for file, family in _archive_layout(files).items()}
    images = [file for file in files if file.suffix in IMAGE_FILES]
    if not found and len({file.path.parent for file in images}) == 1:
        found = {file: (file.path.stem, "") for file in images if file.suffix in ARRAYS}
    elif not found:
        found = _class_layout(images, source)
    if not found:
        raise UserError(
            f"{source} has no families of images. Lay them out as family/class/picture or as "
            "family/picture, or give each family one file that holds a stack. For a flat folder, "
            "give --labels a table of each file's family."
        )
    limits.FAMILIES.check(len({family for family, _ in found.values()}), source)
    return {file: (normalize("NFC", family), name) for file, (family, name) in found.items()}


def flat_pictures(files: list[File], images: bool) -> list[File]:
    """The pictures, if they all lie in one folder, which then says nothing of their families."""
    suffixes = set(IMAGE_FILES if images else PICTURES) - set(ARRAYS)
    pictures = [file for file in files if file.suffix in suffixes]
    return pictures if len({file.path.parent for file in pictures}) == 1 else []


def are_tables(files: list[File]) -> bool:
    """Whether these are one table or matrix a family. A family of cells has many, or a stack."""
    files = list(filter(is_table_file, files))
    if any(file.suffix in IMAGE_FILES and file.suffix not in ARRAYS for file in files):
        return False
    folders = {file.path.parent for file in files}
    if 1 < len(folders) < len(files) and any(file.suffix in CELL_FILES for file in files):
        return False
    return not _archive_layout(files) and not any(map(holds_stack, files))


def holds_stack(file: File, axes: int = 3) -> bool:
    shapes = array_shapes(file) if file.suffix in ARRAYS else []
    return any(len(shape) - shape.count(1) >= axes for shape in shapes)


def _class_layout(images: list[File], source: str) -> dict[File, tuple[str, str]]:
    folders = {file.path.parent for file in images}
    inner = folders - {parent for folder in folders for parent in folder.parents}
    depth = max((len(folder.parts) for folder in inner), default=0)
    names = [{each.parts[at] for each in inner if len(each.parts) > at} for at in range(depth)]
    # A level with one name is a wrapper, and one of train/ and test/ divides families' images.
    levels = [at for at in range(depth) if len(names[at]) > 1]
    splits = [at for at in levels if {name.lower() for name in names[at]} <= _SPLITS]
    levels = [at for at in levels if at not in splits] if len(levels) > 1 else levels
    if len(levels) > 2:
        example = max(inner, key=lambda folder: (len(folder.parts), str(folder)))
        raise UserError(
            f"{source} has more levels of folders than family/class/picture, as in "
            f"{str(example)!r}. Set --folder to the one that holds the families."
        )
    found = {}
    for file in images:
        # Pictures beside the families belong to none, and those beside the classes have no label.
        if own := [file.path.parts[at] for at in levels if at < len(file.path.parent.parts)]:
            found[file] = (own[0], "".join(own[1:]))
    return found


def in_folder(files: list[File], folder: str | None, source: str) -> list[File]:
    """The files below `folder`. An archive that holds the same families twice needs one named."""
    if folder is None:
        places = {(str(file.path.parent), name) for file, name in _archive_layout(files).items()}
        if len({family for _, family in places}) < len(places):
            folders = listed(sorted({parent for parent, _ in places}))
            raise UserError(
                f"{source} holds the same families in {folders}. Set --folder to the "
                "one to import, or to '.' to merge them."
            )
        return files
    wanted = PurePosixPath("/", folder.replace("\\", "/")).as_posix().rstrip("/") + "/"
    if inside := [file for file in files if wanted in f"/{file.path}"]:
        return inside
    raise unknown_name("folder", folder, sorted({str(file.path.parent) for file in files}))


def companion_path(file: File, part: str) -> str:
    """In the archives' layout, the lower-case path of a stack's labels ("y") or densities."""
    path = str(file.path).lower()
    return path.removesuffix("x.npy") + f"{part}.npy" if path.endswith("__x.npy") else ""


def _archive_layout(files: list[File]) -> dict[File, str]:
    return {file: name[1] for file in files if (name := _ARCHIVE_CELLS.fullmatch(file.path.name))}


def _folder_layout(files: list[File]) -> dict[File, str]:
    cells = [f for f in files if f.suffix in CELL_FILES and not _NOT_A_CELL.fullmatch(f.path.name)]
    folders = {file.path.parent for file in cells}
    # Files that lie beside the families' folders belong to none of them.
    folders -= {parent for folder in folders for parent in folder.parents}
    if len(folders) == 1 and all(file.suffix in ARRAYS for file in cells):
        return {file: file.path.stem for file in cells}
    names = _distinguishing_names(folders - {PurePosixPath()})
    return {file: names[file.path.parent] for file in cells if file.path.parent in names}


def _distinguishing_names(folders: set[PurePosixPath]) -> dict[PurePosixPath, str]:
    """Each path less the wrappers, and the inner folders such as png/, that they all share."""
    parts = {folder: folder.parts for folder in folders}
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        while len({p[end] for p in parts.values()}) == 1 and min(map(len, parts.values())) > 1:
            parts = {folder: p[rest] for folder, p in parts.items()}
    return {folder: "/".join(p) for folder, p in parts.items()}
