"""The description that travels in an exported dataset, so that it imports back unchanged."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from metaxfam_core.datasets.dataset import LEAST_FAMILY_ROWS, Dataset, named_tuples
from metaxfam_core.datasets.importing import limits
from metaxfam_core.datasets.importing.source import reading
from metaxfam_core.errors import UserError
from metaxfam_core.storage import workspace

MANIFEST = "metaxfam.json"
_NAME_LISTS = ("families", "targets", "columns")


def manifest_bytes(dataset: Dataset, **more: object) -> bytes:
    """`more` is `own_names`, of a user's columns in an exported table, or pictures' `others`."""
    return json.dumps({"format": workspace.FORMAT, **dataset.description(), **more}).encode()


def read_manifest(data: bytes, source: str) -> dict[str, Any]:
    with reading(f"the description in {source}"):
        content = json.loads(data)
        workspace.check_format(content["format"], source)
        names = {key: tuple(map(str, content[key])) for key in _NAME_LISTS}
        limits.FAMILIES.check(len(names["families"]), source)
        origins = np.array(content.get("origins", ())).reshape(-1).tolist()
        lists = {key: named_tuples(content.get(key, {})) for key in ("classes", "others")}
        own_names = {key: str(each) for key, each in content.get("own_names", {}).items()}
        rest = {"images": bool(content.get("images")), "about": dict(content["about"])}
        # Only what was fixed keeps its order, and that is all that format 1 has.
        rest |= {"is_fixed": content.get("studied", ()) is not None, "own_names": own_names}
        return names | lists | rest | {"origins": origins}


def codes_of(names: Iterable[Any], classes: Sequence[str]) -> np.ndarray:
    """Each name's position among the classes: NaN for "", and −1 for one that `restore` refuses."""
    codes = {name: code for code, name in enumerate(classes)} | {"": np.nan}
    return np.array([codes.get(name, -1) for name in names], float)


def restore(
    manifest: dict[str, Any], families: np.ndarray, inputs: np.ndarray, labels: np.ndarray
) -> Dataset:
    """`families` names each row's family, and `labels` has one row a target."""
    places = {family: place for place, family in enumerate(manifest["families"])}
    index = np.array([places.get(family, -1) for family in families], np.int32)
    is_intact = (
        np.array_equal(np.unique(index), np.arange(len(manifest["families"])))
        and (np.diff(index) >= 0).all()
        and len(labels) == len(manifest["targets"])
        and len(manifest["origins"]) in (0, len(index))
        and len(manifest["columns"]) == (inputs.shape[1] if inputs.ndim == 2 else 0)
        and all(
            np.isin(own[~np.isnan(own)], range(len(manifest["classes"][target]))).all()
            for target, own in zip(manifest["targets"], labels, strict=True)
            if target in manifest["classes"]
        )
    )
    if not is_intact:
        raise UserError("This exported dataset no longer fits its description. Export it again.")
    dataset = Dataset.described("", manifest, index, inputs, labels)
    is_large = np.bincount(index, dataset.is_labelled) >= LEAST_FAMILY_ROWS
    fixed = tuple(np.array(dataset.families, object)[is_large]) if manifest["is_fixed"] else None
    return replace(dataset, fixed=fixed)
