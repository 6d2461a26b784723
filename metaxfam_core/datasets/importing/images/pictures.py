"""A picture of two levels or colours as a cell of two phases."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps, ImageSequence, UnidentifiedImageError

from metaxfam_core.datasets.importing import limits
from metaxfam_core.datasets.importing.source import File, reading
from metaxfam_core.errors import UserError, joined

PICTURES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp")
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP")
# Smoothed edges leave a few pixels far from both levels. These are the most that may be, as a
# share of the smaller phase, which counts as at least `_LEAST_PHASE` of the picture.
_MOST_BETWEEN = 0.25
_LEAST_PHASE = 0.08
_MOST_TINT = 6


@dataclass(frozen=True)
class Levels:
    """The brightness of each phase. A picture of one level has the same for both."""

    solid: float
    void: float

    def is_solid(self, level: float) -> bool:
        return abs(level - self.solid) < abs(level - self.void)


def pages_of(file: File, formats: tuple[str, ...]) -> Iterator[Image.Image]:
    """Each page, before its pixels are unpacked."""
    with file.open() as stream:
        try:
            picture = Image.open(stream, formats=formats)
        except UnidentifiedImageError:
            kinds = joined(formats, "or").replace("JPEG", "JPG")
            raise ValueError(f"it is not a {kinds} picture") from None
        # The further frames of a JPG are previews.
        yield from ImageSequence.Iterator(picture) if picture.format == "TIFF" else [picture]


def read_picture(
    file: File, threshold: float | None, check: Callable[[int, int, int], None]
) -> tuple[np.ndarray, Levels]:
    """One cell a page, as a viewer shows it, with y pointing up. And the first page's levels."""
    cells: list[np.ndarray] = []
    levels = []
    for page in pages_of(file, _FORMATS):
        check(len(cells) + 1, page.height, page.width)
        grey = _brightness(ImageOps.exif_transpose(page))
        own = _levels(grey, str(file.path)) if threshold is None else Levels(0, 2 * threshold)
        levels.append(own)
        if threshold is not None:
            cells.append(grey < threshold)
        elif own.solid == own.void:
            cells.append(grey < (2**15 if own.solid > 255 else 128))
        else:
            cells.append((grey < (own.solid + own.void) / 2) == (own.solid < own.void))
    return np.array(cells, np.uint8)[:, ::-1], levels[0]


def is_photograph(file: File) -> bool:
    """Whether it has more levels or colours than a cell's two, with their smoothed edges."""
    try:
        with reading(file.path), file.open() as stream:
            picture = Image.open(stream, formats=_FORMATS)
            limits.PHOTOGRAPH_PIXELS.check(picture.width * picture.height, str(file.path))
            _levels(_brightness(picture), "")
            colours = np.asarray(picture.convert("RGB").resize((32, 32), 0), float).reshape(-1, 3)
    except UserError:
        return True
    # The mixes of two colours lie on a line.
    return bool(np.linalg.eigvalsh(np.cov(colours.T))[1] > _MOST_TINT**2)


def _brightness(picture: Image.Image) -> np.ndarray:
    """On a white ground. Where that would hide a white shape, the shape is taken for black."""
    if picture.mode[0] in "IF":
        grey, white = np.asarray(picture, np.float32), 2**16 - 1
        opacity = (grey != picture.info.get("transparency", np.nan)).astype(np.float32)
    else:
        colours = picture.convert("RGBA")
        grey, white = np.asarray(colours.convert("RGB").convert("F")).round(2), 255
        opacity = np.asarray(colours.getchannel("A"), np.float32) / 255
    shown = opacity * grey + (1 - opacity) * white
    return np.asarray(white * (1 - opacity) if shown.min() > white - 0.5 else shown)


def _levels(grey: np.ndarray, name: str) -> Levels:
    low, high = float(grey.min()), float(grey.max())
    if low == high:
        return Levels(low, high)
    is_dark = grey < (low + high) / 2
    dark, light = float(np.median(grey[is_dark])), float(np.median(grey[~is_dark]))
    distance = np.minimum(np.abs(grey - dark), np.abs(grey - light))
    between = distance > (light - dark) / 4
    smaller = max(min(is_dark.mean(), 1 - is_dark.mean()), _LEAST_PHASE)
    if between.mean() > _MOST_BETWEEN * smaller:
        raise UserError(
            f"{name} is not a picture of two phases: {between.mean():.0%} of its pixels lie far "
            "from its two main levels, as in a photograph. Import such pictures with --images. "
            "If it does show a cell, set --threshold to the level "
            f"below which it is solid, such as {(dark + light) / 2:g}."
        )
    # A mask of 0 and 1 is an array saved as a picture, so 1 is solid.
    return Levels(1, 0) if (low, high) == (0, 1) else Levels(dark, light)
