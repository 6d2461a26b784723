"""Which of a table's columns could play each role. These are offered, never imported unasked."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from pandas.api.types import is_numeric_dtype

from metaxfam_core.datasets.dataset import LEAST_FAMILIES, LEAST_FAMILY_ROWS
from metaxfam_core.datasets.importing import limits
from metaxfam_core.datasets.importing.tables.columns import Table

_FAMILY_NAME = re.compile(
    r"famil|group|domain|subject|patient|site|batch|region|neighbo|location|^year$", re.I
)
_CLASS_NAME = re.compile(r"label|^class|^target$|^y$|diagnosis", re.I)
_TARGET_NAME = re.compile(
    rf"{_CLASS_NAME.pattern}|target|response|outcome|price|score|^total|yield", re.I
)
_SAMPLE_ROWS, _MOST_COLUMNS = 1_000, 200


@dataclass(frozen=True)
class Suggestions:
    """Candidates for each role, likeliest first, and the `evident` choices among them."""

    families: list[str]
    targets: list[str]
    evident: dict[str, Any] = field(default_factory=dict)


def suggest_columns(table: Table) -> Suggestions:
    """For an exported dataset, exactly its own roles."""
    if table.manifest:
        own = exported_roles(table)
        return Suggestions(list(filter(None, [own["family"]])), own["targets"], own)
    names = table.single_columns
    sample = replace(table, frame=table.frame.head(_SAMPLE_ROWS), decimal=table.decimal or ".")
    families, targets, coded = {}, {}, []
    for place, name in enumerate(names):
        is_family, is_target = bool(_FAMILY_NAME.search(name)), bool(_TARGET_NAME.search(name))
        # The roles of a wide table have names, or stand at either end.
        if not (is_family or is_target) and _MOST_COLUMNS < place < len(names) - _MOST_COLUMNS:
            continue
        text = table.frame[name]
        text = text if is_numeric_dtype(text) else table.column(name).replace("", None)
        sizes = text.value_counts(sort=False)
        usable = sizes[sizes >= LEAST_FAMILY_ROWS]
        numbers, words = sample.numbers_and_words(name)
        is_numeric = numbers.count() > 9 * len(words)
        if LEAST_FAMILIES <= len(usable) <= limits.FAMILIES.most and usable.sum() > len(text) / 2:
            # A verdict needs many families, and a study of every pair needs not too many.
            families[name] = (not is_family, is_target, is_numeric, abs(np.log(len(usable) / 20)))
        has_few = 2 <= len(sizes) <= len(text) / 2
        has_classes = has_few and not numbers.count()
        if (is_numeric and numbers.nunique() > 2 - is_target) or has_classes or sizes.empty:
            is_last = place == len(names) - 1 and not has_classes
            targets[name] = (not is_target, not sizes.empty, not is_last, has_classes, -place)
            is_whole = is_numeric and (numbers.dropna() % 1 == 0).all()
            are_codes = has_few and is_whole and np.ptp(numbers.dropna()) <= len(sizes)
            coded += [name] if are_codes and _CLASS_NAME.search(name) else []
    ranked = sorted(families, key=families.__getitem__)
    # Numbers group rows by chance, as ages do, unless their name says otherwise.
    clear = [name for name in ranked if not families[name][0] or not any(families[name][1:3])]
    family = next(iter(clear), None) if "family" not in table.where else None
    likely = sorted((name for name in targets if name != family), key=targets.__getitem__)
    target = [name for name in likely[:1] if not all(targets[name][:3])]
    evident = {"family": family, "targets": target, "classes": [t for t in target if t in coded]}
    return Suggestions(ranked, likely, evident)


def exported_roles(table: Table) -> dict[str, Any]:
    """In a dataset that had no table of its own, the columns are the family, targets and inputs."""
    assert table.manifest is not None
    stored, names = table.manifest["targets"], list(table.frame.columns)
    is_own = bool(table.manifest["own_names"])
    targets = list(stored if is_own else names[1 : 1 + len(stored)])
    classes = [
        t for t, own in zip(targets, stored, strict=False) if own in table.manifest["classes"]
    ]
    return {"family": None if is_own else names[0], "targets": targets, "classes": classes}
