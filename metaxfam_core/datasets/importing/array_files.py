"""The named arrays in an NPY, NPZ or MAT file. Nothing is unpickled."""

import math
from typing import IO, Any
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy

from metaxfam_core.datasets.importing import limits
from metaxfam_core.datasets.importing.source import File, reading, zipped_files
from metaxfam_core.errors import UserError

NAMED_ARRAYS = (".npz", ".mat")


def read_npy(file: File, kinds: str = "biuf") -> np.ndarray:
    """NumPy sets memory aside for the shape in the header, so that is checked first."""
    with reading(file.path), file.open() as stream:
        shape, dtype = _header(stream)
        if dtype.kind not in kinds:
            raise UserError(f"{file.path} holds {dtype} values. Save an array of plain numbers.")
        if math.prod(shape) * dtype.itemsize > file.size:
            raise UserError(f"{file.path} is cut short: it is too small for its shape, {shape}.")
        limits.ARRAY_VALUES.check(math.prod(shape), str(file.path))
        stream.seek(0)
        return npy.read_array(stream)


def array_shapes(file: File) -> list[tuple[int, ...]]:
    """From the headers of an NPY, NPZ or MAT file."""
    from scipy.io import matlab

    with reading(file.path), file.open() as stream:
        if file.suffix == ".npy":
            return [_header(stream)[0]]
        if file.suffix == ".npz":
            return [
                _header(part.open())[0] for part in zipped_files(ZipFile(stream), file.path.name)
            ]
        if matlab.matfile_version(stream)[0] > 1:
            raise UserError(f"{file.path} is in MATLAB's 7.3 format. Save it with the flag -v7.")
        return [shape for _, shape, _ in matlab.whosmat(stream)]


def read_arrays(file: File) -> dict[str, np.ndarray]:
    """The arrays of an NPZ or MAT file, less their axes of length 1. A struct gives its fields."""
    from scipy.io import loadmat

    limits.ARRAY_VALUES.check(sum(map(math.prod, array_shapes(file))), str(file.path))
    found: dict[str, Any] = {}
    with reading(file.path), file.open() as stream:
        if file.suffix == ".npz":
            parts = zipped_files(ZipFile(stream), file.path.name)
            limits.UNPACKED_BYTES.check(sum(part.size for part in parts), str(file.path))
            found = {part.path.stem: read_npy(part, "biufUSMm") for part in parts}
        else:
            for name, value in loadmat(stream, simplify_cells=True).items():
                found |= value if isinstance(value, dict) else {name: value}
        if "None" in found:
            raise UserError(f"{file.path} holds a MATLAB object. Save a table with writetable.")
        arrays = {name: np.squeeze(value) for name, value in found.items() if name[:2] != "__"}
        return {
            name: np.char.decode(array, "utf-8") if array.dtype.kind == "S" else array
            for name, array in arrays.items()
        }


def is_cell_array(array: np.ndarray) -> bool:
    """Whether it is MATLAB's cell array of matrices or vectors, and not one of single values."""
    return array.dtype == object and array.ndim == 1 and any(map(np.ndim, array))


def as_columns(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """A vector is a column, and a matrix X gives the columns X1, X2 and so on."""
    columns = {}
    for name, array in arrays.items():
        if array.ndim == 1:
            columns[name] = array
        else:
            columns |= {f"{name}{place + 1}": column for place, column in enumerate(array.T)}
    return columns


def _header(stream: IO[bytes]) -> tuple[tuple[int, ...], np.dtype]:
    is_first_version = npy.read_magic(stream) == (1, 0)
    read = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, _, dtype = read(stream)
    return shape, dtype
