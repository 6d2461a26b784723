"""Names and numbers in words, the same on every page, figure and report."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from metaxfam_core.analysis.results import Results
from metaxfam_core.analysis.scores import SCORES, Score
from metaxfam_core.analysis.statistics.ranks import METHODS, Method
from metaxfam_core.errors import counted as counted
from metaxfam_core.errors import joined as joined
from metaxfam_core.errors import listed as listed
from metaxfam_core.models.preprocessing import preprocessing_label
from metaxfam_core.models.registry import BUILT_IN, ModelClass
from metaxfam_core.study.setting import Setting

# The `family_label` of a dataset, pool or plan.
FamilyLabel = Callable[[str], str]

GLOSSARY = {
    "family": "A domain: a group of related rows, such as all cells with a round hole.",
    "subset": "The families that a model is trained on. It is scored on the others.",
    "budget": "The number of families in a subset.",
    "criterion": "A cheap number, known before training, that claims to rank the subsets.",
    "ρ": "Spearman's rank correlation between a criterion's order of the subsets and their real "
    "scores. 1 is perfect, 0 is no better than chance, and below 0 is backwards.",
    "pilot": "A few labelled rows from each family: the only labels a criterion may see. They are "
    "never scored.",
    "regret": "How far the first pick falls short: 0 is the best subset, 1 a random one.",
    "ceiling": "The highest ρ that any criterion could expect, given how much the scores change "
    "with the model's seed.",
    "PCA": "Principal components: the inputs compressed to their 48 main directions.",
    "fit": "One model trained on one subset.",
    "anisotropy": "|C11 − C22| / (C11 + C22): 0 if a cell is as stiff along x as along y.",
}

_TARGETS = {
    "C11": "stiffness along x",
    "C22": "stiffness along y",
    "C33": "shear stiffness",
    "C12": "x–y coupling",
    "C13": "x–shear coupling",
    "C23": "y–shear coupling",
}
_DATASETS = {
    "metaxfam22": "MetaXFam-22 (with duplicates)",
    "metaxfam-d": "MetaXFam-D (no duplicates)",
    "shifted-digits": "Shifted digits",
    "gapminder-life": "Gapminder (a real table)",
}
_SHORT_MODELS = {"forest": "Forest", "knn": "kNN", "boosting": "Boosting"}


def among(count: int, budget: int, results: Results) -> str:
    """The subsets that a pick is ranked among."""
    allowed = " with no test family" if results.plan.scope.test_families else ""
    return f"{count:,} {budget_label(budget)}{allowed}"


def subset_label(names: Iterable[str], family_label: FamilyLabel) -> str:
    return " + ".join(map(family_label, names))


def with_shown_names(table: pd.DataFrame, family_label: FamilyLabel) -> pd.DataFrame:
    """Where pages put families' names in words, those words go beside the names themselves."""
    columns = table.columns.intersection(["families", "family", "worst_family"])
    if family_label is str or columns.empty:
        return table
    names = ([each] if isinstance(each, str) else each for each in table[columns[0]])
    return table.assign(shown_as=[subset_label(each, family_label) for each in names])


def dataset_label(name: str) -> str:
    return _DATASETS.get(name, name)


def target_label(name: str) -> str:
    return f"{name}, {_TARGETS[name]}" if name in _TARGETS else name


def model_label(name: str, models: Mapping[str, ModelClass] = BUILT_IN) -> str:
    """Short enough for a column heading."""
    return _SHORT_MODELS.get(name, models[name].label) if name in models else name


def budget_label(budget: int) -> str:
    return {1: "single families", 2: "pairs"}.get(budget, f"sets of {budget}")


def column_label(
    model: str, preprocessing: str, models: Mapping[str, ModelClass] = BUILT_IN
) -> str:
    parts = model_label(model, models), preprocessing and preprocessing_label(preprocessing)
    return " · ".join(filter(None, parts)) or "The model"


def setting_label(setting: Setting, models: Mapping[str, ModelClass] = BUILT_IN) -> str:
    column = column_label(setting.model, setting.preprocessing, models)
    return f"{column} · {setting.target} · {budget_label(setting.budget)}"


@dataclass(frozen=True)
class Names:
    """What a figure needs in order to name the criteria, models, score and families."""

    criteria: Mapping[str, str]
    models: Mapping[str, ModelClass]
    score: Score = SCORES["each_family"]
    family: FamilyLabel = str
    method: Method = METHODS["spearman"]
    families: Sequence[str] = ()

    @classmethod
    def of(cls, results: Results, *others: Results) -> "Names":
        every = (each.criteria.items() for each in (results, *others))
        labels, plan = {name: each.label for own in every for name, each in own}, results.plan
        method, families = METHODS[results.correlation], plan.labelled.families
        return cls(labels, plan.models, results.score, plan.family_label, method, families)

    @property
    def symbol(self) -> str:
        return self.method.symbol

    def attached_to(self, table: pd.DataFrame) -> pd.DataFrame:
        """So that it can be printed for a paper."""
        table = table.copy(deep=False)
        table.attrs["labels"] = {
            "symbol": self.symbol,
            "criterion": dict(self.criteria),
            "model": {name: self.model(name) for name in self.models},
            "family": {name: self.family(name) for name in self.families if self.family is not str},
        }
        return table

    def model(self, name: str) -> str:
        return model_label(name, self.models)

    def column(self, model: str, preprocessing: str) -> str:
        return column_label(model, preprocessing, self.models)

    def setting(self, row: Any) -> str:
        """Of anything with a setting's four fields."""
        return setting_label(
            Setting(row.target, row.model, row.preprocessing, row.budget), self.models
        )


def number(value: float, digits: int = 2) -> str:
    """With a true minus sign. An undefined value says so."""
    if math.isnan(value):
        return "undefined"
    return f"{value:z,.{digits}f}".replace("-", "−")


def rounded(value: float) -> str:
    """Three significant figures or so, for scores that span orders of magnitude."""
    if not value or not math.isfinite(value):
        return number(value, 0)
    if not 1e-6 <= abs(value) < 1e9:
        return f"{value:.2e}".replace("-", "−")
    return number(value, max(0, 2 - math.floor(math.log10(abs(value)))))


def p_value(p: float) -> str:
    """With further places where rounding would put it on the threshold."""
    if math.isnan(p) or p < 0.001:
        return "undefined" if math.isnan(p) else "<0.001"
    return f"{p:.4g}" if 1e-9 < abs(p - 0.05) < 0.0005 else f"{p:.3f}"


def span(low: float, high: float) -> str:
    return "no interval" if math.isnan(low) else f"{number(low)} to {number(high)}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{round(seconds / 60)} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
