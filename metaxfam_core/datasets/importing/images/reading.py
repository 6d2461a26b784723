"""Reading unit cells or images, and their labels, from a folder, a zip, or one file of arrays."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import PurePosixPath

import numpy as np

from metaxfam_core.datasets.importing import limits
from metaxfam_core.datasets.importing.array_files import (
    read_arrays,
    read_npy,
)
from metaxfam_core.datasets.importing.images.cells import CLASS, CellFiles
from metaxfam_core.datasets.importing.images.formats import (
    ARRAYS,
    adjusted,
    cells_in,
    cells_of_array,
    grid_name,
    size_check,
)
from metaxfam_core.datasets.importing.images.labels import (
    Given,
    families_from,
    labels_in,
    read_labels,
)
from metaxfam_core.datasets.importing.images.layout import (
    are_tables,
    families_of,
    flat_pictures,
    holds_stack,
    image_folders,
    in_folder,
)
from metaxfam_core.datasets.importing.images.photographs import IMAGE_FILES, read_images
from metaxfam_core.datasets.importing.images.pictures import PICTURES, is_photograph
from metaxfam_core.datasets.importing.images.stack_labels import (
    archive_labels,
    labels_beside,
    table_beside_stack,
)
from metaxfam_core.datasets.importing.manifest import MANIFEST, read_manifest
from metaxfam_core.datasets.importing.options import DEFAULT_OPTIONS, ReadOptions
from metaxfam_core.datasets.importing.source import (
    File,
    Source,
    as_file,
    files_in,
    has_many_files,
    is_folder,
    source_name,
)
from metaxfam_core.datasets.importing.tables import values
from metaxfam_core.datasets.importing.tables.columns import Table
from metaxfam_core.datasets.importing.tables.formats import labels_table, table_in
from metaxfam_core.datasets.importing.tables.stacking import is_table_file
from metaxfam_core.errors import UserError, counted, listed

_SLOW_SIDE = 128
_SAMPLED_PICTURES = 5
_FAMILY_KEYS = ("family", "families", "domain", "domains")

Progress = Callable[[int, int], None] | None


def holds_cells(source: Source, options: ReadOptions = DEFAULT_OPTIONS) -> bool:
    """Pictures and stacks go to `read_cells`, and all else to `read_table`."""
    if has_many_files(source):
        with files_in(source) as files:
            return bool(options.for_cells) or not are_tables(files)
    # A matrix is a table, unless its rows are said to be flattened pictures.
    axes = 2 if (options.layout or "").startswith("flat") else 3
    return (file := as_file(source)).suffix in PICTURES or holds_stack(file, axes)


def looks_like_images(source: Source) -> bool:
    """A page's first guess: photographs, class folders, or images that were exported."""
    with suppress(UserError), files_in(source) as files:
        for file in (file for file in files if file.path.name == MANIFEST):
            return bool(read_manifest(file.read(limits.TEXT_BYTES), MANIFEST)["images"])
        pictures = [file for file in files if file.suffix in PICTURES]
        if any(map(is_photograph, pictures[:: 1 + len(pictures) // _SAMPLED_PICTURES])):
            return True
        return any(class_name for _, class_name in image_folders(files, "").values())
    return False


def read_cell_file(source: Source, options: ReadOptions = DEFAULT_OPTIONS) -> np.ndarray:
    """The cells of one file, as (n, height, width) with y pointing up."""
    return cells_in(as_file(source), options)[0]


def read_cells(
    source: Source, options: ReadOptions = DEFAULT_OPTIONS, progress: Progress = None
) -> CellFiles:
    """`progress(done, total)` counts the files of images."""
    if not is_folder(source) and source_name(source).lower().endswith(ARRAYS):
        found = _from_arrays(as_file(source), options)
    else:
        with files_in(source) as files:
            found = _from_files(files, source_name(source), options, progress)
    notes, cells = list(found.notes), found.cells
    is_changed = bool(options.size or options.invert)
    if found.images:
        facts = {"images": f"{_shape(cells)}, {'colour' if cells.ndim == 4 else 'grey'}"}
    else:
        if is_changed and found.labels:
            notes.append(
                "Labels from files were kept, though the cells were resampled or inverted."
            )
        facts = {
            "cell size": _shape(cells) + (", resampled" if options.size else ""),
            "solid": "light pixels, or 0" if options.invert else "dark pixels, or 1",
            "first row": "the top in pictures and text, the bottom in arrays",
        }
    if max(cells.shape[1:]) > _SLOW_SIDE:
        noun = "Images" if found.images else "Cells"
        notes.append(f"{noun} of {_shape(cells)} make studies slow. --size resamples them.")
    how_read = found.how_read | facts | {"labels given": ", ".join(found.labels) or "none"}
    chosen = {"threshold": options.threshold, "layout": options.layout, "folder": options.folder}
    how_read |= {name: str(value) for name, value in chosen.items() if value is not None}
    manifest = None if is_changed else found.manifest
    return replace(found, how_read=how_read, notes=tuple(notes), manifest=manifest)


def _from_files(
    files: list[File], name: str, options: ReadOptions, progress: Progress
) -> CellFiles:
    files = in_folder(files, options.folder, name)
    files.sort(key=lambda file: values.natural_order(str(file.path)))
    unread, manifest = {str(file.path).lower(): file for file in files}, None
    for file in _take(unread, MANIFEST):
        manifest = read_manifest(file.read(limits.TEXT_BYTES), name)
        options = replace(options, layout="first", images=manifest["images"])
    flat = flat_pictures(files, options.images)
    listing = _listing(unread, options) if flat or options.family else None
    if listing is not None and flat:
        places = dict.fromkeys(flat, ("", ""))
    elif options.images:
        places = image_folders(files, name)
    else:
        places = {file: (family, "") for file, family in families_of(files, name).items()}
    unread = {path: file for path, file in unread.items() if file not in places}
    if manifest and len(manifest["families"]) != len(places):
        raise UserError(f"{name} no longer fits its {MANIFEST}. Remove that file.")
    read, notes = _read_pixels(list(places), options, bool(manifest), progress)
    stacks, counts = dict(zip(places, read, strict=True)), list(map(len, read))
    origins = np.array(
        [*chain(*map(_origins, (str(file.path) for file in stacks), counts))], object
    )
    folders, classes = (np.array(each, object) for each in zip(*places.values(), strict=True))
    families = (np.array(manifest["families"], object) if manifest else folders).repeat(counts)
    labels = archive_labels(stacks, unread, manifest, options.images)
    if classes.any():
        labels[CLASS] = values.names_of(classes).repeat(counts)
    given = labels_beside(stacks).over(Given(labels, notes=tuple(notes)))
    how_read = {"formats": ", ".join(sorted({file.suffix[1:].upper() for file in stacks}))}
    if manifest:
        others = {key: np.array(each, object) for key, each in manifest["others"].items()}
        given = Given({k: c for k, c in others.items() if len(c) == len(origins)}).over(given)
    if listing is not None:
        column = how_read["families from"] = _family_column(listing, options, len(origins), name)
        families, listed_labels = families_from(listing, column, origins, families)
        given, tables, manifest = listed_labels.over(given), [], None
    elif options.labels is None:
        tables = [
            (table_in(each, options), each.path.parent) for each in _take(unread, "labels.csv")
        ]
    else:
        tables = [(labels_table(options), PurePosixPath())]
        _take(unread, tables[0][0].name.lower())
    for table, folder in tables:
        given, manifest = read_labels(table, folder, origins, families).over(given), None
    notes = list(given.notes)
    if unread:
        skipped, noun = listed(file.path for file in unread.values()), _noun(options)
        notes.append(f"Skipped {counted(len(unread), 'file')} with no family's {noun}s: {skipped}.")
    found = CellFiles(
        name, np.concatenate(read), families, origins, given.labels, how_read, tuple(notes)
    )
    return replace(found, manifest=manifest, images=options.images, doubts=given.doubts)


def _listing(unread: dict[str, File], options: ReadOptions) -> Table | None:
    """The table that gives each picture's family: the labels, or the one table among the files."""
    if options.labels is not None:
        _take(unread, (table := labels_table(options)).name.lower())
        return table
    others = [
        p for p, file in unread.items() if file.suffix not in IMAGE_FILES and is_table_file(file)
    ]
    return table_in(unread.pop(others[0]), options) if len(others) == 1 else None


def _read_pixels(
    files: list[File], options: ReadOptions, is_exported: bool, progress: Progress
) -> tuple[list[np.ndarray], list[str]]:
    if not options.images:
        return list(_read_stacks(files, options).values()), []
    if not is_exported or options.size:
        return read_images({str(file.path): file for file in files}, options, progress)
    stacks = [read_npy(file) for file in files]
    shape = stacks[0].shape[1:]
    if {(each.dtype.name, each.shape[1:]) for each in stacks} != {("uint8", shape)} or (
        len(shape) < 2 or shape[2:] not in ((), (3,))
    ):
        raise UserError(f"These images no longer fit their {MANIFEST}. Remove that file.")
    limits.check_cells(sum(map(len, stacks)), shape[0], shape[1], "The import")
    return stacks, []


def _from_arrays(file: File, options: ReadOptions) -> CellFiles:
    """One stack a family, or one stack with its families and labels in arrays or in a table."""
    name, is_matlab = str(file.path), file.suffix == ".mat"
    arrays = {file.path.stem: read_npy(file)} if file.suffix == ".npy" else read_arrays(file)
    keys = [key for key, array in arrays.items() if array.ndim > 2] or [grid_name(arrays, name)]
    sources = {
        name if file.suffix == ".npy" else f"{key} in {name}": arrays.pop(key) for key in keys
    }
    if options.images:
        read, notes = read_images(sources, options, is_matlab=is_matlab)
    else:
        read, notes = [], []
        for subject, array in sources.items():
            stack = cells_of_array(array, subject, options, is_matlab)
            size_check(name, options)(*stack.shape)
            read.append(adjusted(stack, options))
        _check_shapes(dict(zip(keys, read, strict=True)))
    counts, given, how_read = list(map(len, read)), Given(), {"formats": file.suffix[1:].upper()}
    families = np.array(keys, object).repeat(counts)
    origins = np.array([*chain(*map(_origins, keys, counts))], object)
    if len(read) == 1:
        own = {key: array for key, array in arrays.items() if array.shape[:1] == families.shape}
        table = table_beside_stack(own, options, len(families), name)
        family = how_read["families from"] = _family_column(table, options, len(families), name)
        families, origins = table.column(family).to_numpy(object), np.arange(len(families))
        given = labels_in(table, [family], origins)
        arrays = {key: arrays[key] for key in arrays if key not in own}
    elif options.labels is not None:
        given = read_labels(labels_table(options), PurePosixPath(), origins, families)
    notes += [*given.notes, *[f"Skipped the arrays {listed(arrays)}."] * bool(arrays)]
    found = CellFiles(
        name, np.concatenate(read), families, origins, given.labels, how_read, tuple(notes)
    )
    return replace(found, images=options.images, doubts=given.doubts)


def _family_column(table: Table, options: ReadOptions, count: int, name: str) -> str:
    if (column := options.family or next(filter(table.has_column, _FAMILY_KEYS), None)) is None:
        raise UserError(
            f"{name} holds {counted(count, _noun(options))} but no families. Give --labels a table "
            "with a column 'family', name another column or array in --family, or save each family "
            f"apart. The columns so far are {listed(table.frame.columns) or 'none'}."
        )
    return table.column_name(column)


def _noun(options: ReadOptions) -> str:
    return "image" if options.images else "cell"


def _origins(stack: str, count: int) -> list[str]:
    return [f"{stack}[{place}]" for place in range(count)] if count > 1 else [stack]


def _read_stacks(files: list[File], options: ReadOptions) -> dict[File, np.ndarray]:
    stacks, levels, count = {}, {}, 0
    for file in files:
        stacks[file], own = cells_in(file, options, count)
        count += len(stacks[file])
        _check_shapes({str(each.path): stacks[each] for each in (files[0], file)})
        if own:
            levels[file] = own
    # A picture of one level cannot say which phase it is, but the pictures beside it can.
    usual = next((own for own in levels.values() if own.solid != own.void), None)
    for file, own in levels.items():
        if usual and own.solid == own.void:
            stacks[file][0] = usual.is_solid(own.solid) != options.invert
    return stacks


def _check_shapes(stacks: dict[str, np.ndarray]) -> None:
    first, model = next(iter(stacks.items()))
    for name, stack in stacks.items():
        if stack.shape[1:] != model.shape[1:]:
            raise UserError(
                f"{name} is {_shape(stack)}, but {first} is {_shape(model)}. --size "
                "resamples cells of the same proportions to one size."
            )


def _take(unread: dict[str, File], name: str) -> list[File]:
    return [unread.pop(path) for path in list(unread) if path.rpartition("/")[2] == name]


def _shape(cells: np.ndarray) -> str:
    return f"{cells.shape[2]} × {cells.shape[1]} pixels"
