"""Grey and colour images from pictures and arrays, all brought to one size."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image, ImageOps

from metaxfam_core.cells.resample import resampled_shape
from metaxfam_core.datasets.importing import limits
from metaxfam_core.datasets.importing.images.formats import ARRAYS, array_in
from metaxfam_core.datasets.importing.images.levels import CHANNELS, channels_last, levels, span
from metaxfam_core.datasets.importing.images.pictures import PICTURES, pages_of
from metaxfam_core.datasets.importing.images.stacks import as_stack, evident_layout
from metaxfam_core.datasets.importing.options import ReadOptions
from metaxfam_core.datasets.importing.source import File, reading
from metaxfam_core.errors import UserError

IMAGE_FILES = (*PICTURES, ".webp", ".gif", ".ppm", ".pgm", *ARRAYS)
USUAL_SIZE = 32
_LARGEST_KEPT = 64
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP", "GIF", "PPM")


@dataclass(frozen=True, eq=False)
class _Part:
    """`pixels` is (n, height, width, channels), and `shape` the height and width in the file.

    `span` is the file's least and greatest value, or None if they are a picture's 256 levels.
    """

    pixels: np.ndarray
    shape: tuple[int, int]
    span: tuple[float, float] | None = None


def read_images(
    sources: Mapping[str, File | np.ndarray],
    options: ReadOptions,
    progress: Callable[[int, int], None] | None = None,
    is_matlab: bool = False,
) -> tuple[list[np.ndarray], list[str]]:
    """Each source's images as a dataset stores them, and notes.

    Images of one shape keep their proportions. On meeting a second shape, it starts again and
    makes them all square.
    """
    found, notes = _of_one_size(sources, options, progress, is_matlab), []
    if found is None:
        side = options.size or USUAL_SIZE
        found = _of_one_size(sources, options, progress, is_matlab, (side, side)) or []
    parts = [part for own in found for part in own]
    if (shapes := {part.shape for part in parts}) != {(size := parts[0].pixels.shape[1:3])}:
        were = f"{len(shapes):,} sizes" if len(shapes) > 1 else _pixels(parts[0].shape)
        notes.append(f"Resized images of {were} to {_pixels(size)}. --size sets another.")
    # Arrays and 16-bit pictures share one scale, so a faint image stays fainter than the rest.
    spans = np.array([part.span for part in parts if part.span] or [(0, 255)])
    convert, level_notes = levels(spans.min(), spans.max())
    stacks = [[convert(p.pixels) if p.span else p.pixels for p in own] for own in found]
    channels = max(pixels.shape[3] for own in stacks for pixels in own)
    limits.PIXELS.check(sum(len(part.pixels) for part in parts) * size[0] * size[1], "The import")
    joined = [np.concatenate([p.repeat(channels // p.shape[3], 3) for p in own]) for own in stacks]
    return [each if channels > 1 else each[..., 0] for each in joined], notes + level_notes


def _of_one_size(
    sources: Mapping[str, File | np.ndarray],
    options: ReadOptions,
    progress: Callable[[int, int], None] | None,
    is_matlab: bool,
    size: tuple[int, int] | None = None,
) -> list[list[_Part]] | None:
    """With no `size`, it follows from the first image, and a second shape gives None."""
    found: list[list[_Part]] = []
    count, only = 0, None
    for name, source in sources.items():
        found.append([])
        with reading(name):
            for part in _parts(source, name, options, is_matlab):
                if size is None:
                    only, longer = part.shape, max(part.shape)
                    usual = longer if longer <= _LARGEST_KEPT else USUAL_SIZE
                    size = resampled_shape(*only, options.size or usual)
                elif only not in (None, part.shape):
                    return None
                count += len(part.pixels)
                limits.check_cells(count, *size, f"The import, at {name},")
                found[-1].append(replace(part, pixels=_resized(part.pixels, size, not part.span)))
        if progress:
            progress(len(found), len(sources))
    return found


def _parts(
    source: File | np.ndarray, name: str, options: ReadOptions, is_matlab: bool
) -> Iterator[_Part]:
    if isinstance(source, File) and source.suffix not in ARRAYS:
        for page in pages_of(source, _FORMATS):
            limits.PHOTOGRAPH_PIXELS.check(page.height * page.width, name)
            yield _picture(page, name, options.size or _LARGEST_KEPT)
        return
    if isinstance(source, File):
        is_matlab = source.suffix == ".mat"
        source = array_in(source)
    stack = channels_last(_stack(source, name, options.layout, is_matlab), name)
    yield _Part(stack, (stack.shape[1], stack.shape[2]), span(stack, name))


def _picture(page: Image.Image, name: str, side: int) -> _Part:
    """As a viewer shows it: turned as its EXIF data says, and on a white ground."""
    shape = page.height, page.width
    # A JPG can be unpacked at a fraction of its size, which is most of the time saved.
    page.draft(None, (2 * side, 2 * side))
    stored_size, page = page.size, ImageOps.exif_transpose(page)
    shape = shape if page.size == stored_size else (shape[1], shape[0])
    if page.mode[0] in "IF":
        deep = np.asarray(page, np.float32)[None, ..., None]
        return _Part(deep, shape, span(deep, name))
    if page.has_transparency_data:
        page = Image.alpha_composite(Image.new("RGBA", page.size, "white"), page.convert("RGBA"))
    pixels = np.atleast_3d(np.asarray(page if page.mode == "L" else page.convert("RGB")))
    is_grey = all(
        np.array_equal(pixels[..., 0], pixels[..., at]) for at in range(1, pixels.shape[2])
    )
    return _Part(pixels[None, ..., :1] if is_grey else pixels[None], shape)


def _stack(array: np.ndarray, name: str, layout: str | None, is_matlab: bool) -> np.ndarray:
    """With the axis that counts the images first."""
    if array.ndim == 4:
        is_last = layout == "last" or (
            not layout and array.shape[2] in CHANNELS and (is_matlab or array.shape[3] > 4)
        )
        return np.moveaxis(array, -1, 0) if is_last else array
    if array.ndim == 3 and not layout:
        if array.shape[2] in CHANNELS:
            return array[None]
        if len(array) == 3:
            raise UserError(
                f"{name} may hold 3 grey images, or one colour image with its channels first. Set "
                "--layout to 'first' for grey ones, or save the channels last."
            )
    return as_stack(array, layout or evident_layout(array, name, is_matlab), name)


def _resized(stack: np.ndarray, size: tuple[int, int], is_picture: bool) -> np.ndarray:
    """Each new pixel is a weighted mean of all that it covers, as torchvision resizes."""
    if stack.shape[1:3] == size:
        return stack
    dtype = np.uint8 if is_picture else np.float32
    resized = np.empty((len(stack), *size, stack.shape[3]), dtype)
    for row, channel in np.ndindex(len(stack), stack.shape[3]):
        plane = Image.fromarray(np.ascontiguousarray(stack[row, ..., channel], dtype))
        resized[row, ..., channel] = plane.resize(size[::-1], Image.Resampling.BILINEAR)
    return resized


def _pixels(shape: tuple[int, ...]) -> str:
    return f"{shape[1]} × {shape[0]} pixels"
