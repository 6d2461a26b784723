"""Pictures of unit cells."""

import base64
import io

import numpy as np
from PIL import Image

from metaxfam_core.datasets.pool import Pool, per_pool

_VOID_AND_SOLID = bytes.fromhex("f4f2ec39435a")


def cell_uri(cell: np.ndarray) -> str:
    """A PNG data URI with solid dark, and y pointing up."""
    image = Image.fromarray(np.ascontiguousarray(cell[::-1], np.uint8))
    image.putpalette(_VOID_AND_SOLID)
    buffer = io.BytesIO()
    image.save(buffer, "PNG", bits=1)
    return f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"


@per_pool
def family_uris(pool: Pool) -> dict[str, str]:
    """Each family's cell of median density."""
    density = pool.distinct_inputs.mean(axis=(1, 2))
    families = pool.by_family(np.arange(len(density)))
    typical = (rows[np.argsort(density[rows], kind="stable")[len(rows) // 2]] for rows in families)
    uris = (cell_uri(pool.distinct_inputs[row]) for row in typical)
    return dict(zip(pool.families, uris, strict=True))
