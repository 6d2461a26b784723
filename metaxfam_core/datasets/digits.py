"""Shifted digits: handwritten digits dealt into families, each changed in its own way."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import RandomState
from scipy import ndimage

from metaxfam_core.datasets.dataset import Dataset

RECIPE = "shifted-digits"
CREDIT = (
    "Made from the handwritten digits of E. Alpaydin and C. Kaynak (UCI Machine Learning "
    "Repository), as scikit-learn carries them."
)
_SIDE, _MARGIN, _FULL_INK = 24, 4, 16
_CENTRE = np.full(2, (_SIDE - 1) / 2)


def _warped(image: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Each pixel takes the value at `matrix` times its (row, column) from the centre."""
    return ndimage.affine_transform(image, matrix, _CENTRE - matrix @ _CENTRE, order=1)


def _turned(image: np.ndarray, random: RandomState, sign: int) -> np.ndarray:
    return ndimage.rotate(image, sign * random.uniform(20, 40), reshape=False, order=1)


def _moved(image: np.ndarray, down: float, right: float) -> np.ndarray:
    return ndimage.shift(image, (down, right), order=1)


def _speckled(image: np.ndarray, random: RandomState) -> np.ndarray:
    return np.where(random.rand(*image.shape) < 0.15, random.randint(2, size=image.shape), image)


def _fogged(image: np.ndarray, random: RandomState) -> np.ndarray:
    fog = ndimage.zoom(random.uniform(0.2, 0.6, (4, 4)), _SIDE / 4, order=1)
    return np.asarray(fog + (1 - fog) * image)


def _striped(image: np.ndarray, random: RandomState) -> np.ndarray:
    is_stripe = np.arange(_SIDE) % 4 == random.randint(4)
    return np.asarray(np.maximum(image, 0.6 * is_stripe[:, None]))


FAMILIES: dict[str, Callable[[np.ndarray, RandomState], np.ndarray]] = {
    "plain": lambda image, random: image,
    "turned left": partial(_turned, sign=1),
    "turned right": partial(_turned, sign=-1),
    "moved left": lambda image, random: _moved(image, 0, -random.uniform(2, 4)),
    "moved down": lambda image, random: _moved(image, random.uniform(2, 4), 0),
    "jittered": lambda image, random: _moved(image, *random.uniform(-3, 3, 2)),
    "sheared": lambda image, random: _warped(
        image, np.array([[1, 0], [random.uniform(0.3, 0.6), 1]])
    ),
    "enlarged": lambda image, random: _warped(image, np.eye(2) / random.uniform(1.2, 1.45)),
    "shrunk": lambda image, random: _warped(image, np.eye(2) / random.uniform(0.6, 0.8)),
    "blurred": lambda image, random: ndimage.gaussian_filter(image, random.uniform(1, 2)),
    "noisy": lambda image, random: image + random.normal(0, 0.25, image.shape),
    "speckled": _speckled,
    "faint": lambda image, random: image * random.uniform(0.25, 0.5),
    "fogged": _fogged,
    "thickened": lambda image, random: ndimage.grey_dilation(image, size=3),
    "striped": _striped,
}


def shifted_digits(seed: int, name: str) -> Dataset:
    """Each class is shuffled and dealt round the families, so no digit is in two of them."""
    from sklearn.datasets import load_digits

    digits, random = load_digits(), RandomState(seed % 2**32)
    shuffled = random.permutation(len(digits.target))
    dealt = shuffled[np.argsort(digits.target[shuffled], kind="stable")]
    hands = [random.permutation(dealt[at :: len(FAMILIES)]) for at in range(len(FAMILIES))]
    images = [
        change(np.pad(ndimage.zoom(digits.images[row] / _FULL_INK, 2, order=1), _MARGIN), random)
        for change, hand in zip(FAMILIES.values(), hands, strict=True)
        for row in hand
    ]
    rows = np.concatenate(hands)
    return Dataset(
        name=name,
        families=tuple(FAMILIES),
        family_index=np.arange(len(hands), dtype=np.int32).repeat([len(hand) for hand in hands]),
        inputs=np.rint(255 * np.clip(images, 0, 1)).astype(np.uint8),
        targets={"digit": digits.target[rows].astype(float)},
        about={"recipe": RECIPE, "seed": seed, "credit": CREDIT},
        origins=rows,
        fixed=tuple(FAMILIES),
        images=True,
        classes={"digit": tuple(map(str, digits.target_names))},
    )
