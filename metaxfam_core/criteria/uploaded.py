"""Criteria that were computed elsewhere, and arrive as a table of subsets and costs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np

from metaxfam_core.criteria.definition import Criterion, FamilyIndex
from metaxfam_core.datasets.library import load_dataset
from metaxfam_core.datasets.pool import Pool
from metaxfam_core.storage import workspace
from metaxfam_core.storage.cache import cached, file_state
from metaxfam_core.storage.digest import digest

# (target, model, sorted family names, unseen family). An empty one stands for every one.
CostKey = tuple[str, str, tuple[str, ...], str]


@dataclass(frozen=True)
class _Uploaded:
    costs: Mapping[CostKey, float]
    by_family: bool
    by_model: bool
    model: str = ""

    def __call__(self, pool: Pool, train: FamilyIndex) -> np.ndarray:
        names = tuple(sorted(pool.families[family] for family in train))

        def cost(unseen: str) -> float:
            keys = product((pool.target, ""), (self.model, ""), [names], (unseen, ""))
            return next((self.costs[key] for key in keys if key in self.costs), np.nan)

        return np.array([cost(each) for each in (pool.families if self.by_family else [""])])


def for_model(criterion: Criterion, model: str) -> Criterion:
    """The criterion as it applies under one model. Only an uploaded one can differ."""
    if not (isinstance(criterion.cost, _Uploaded) and criterion.cost.by_model):
        return criterion
    table = replace(criterion.cost, model=model.casefold())
    return replace(criterion, cost=table, version=digest(criterion.version, model))


def costs_folder(dataset: str) -> str:
    """Uploaded costs belong to the data's content, and not to its name."""
    return f"costs/@{load_dataset(dataset).id}"


def save_costs(dataset: str, name: str, costs: Mapping[CostKey, float]) -> None:
    content = {"costs": [[*key[:3], cost, *filter(None, key[3:])] for key, cost in costs.items()]}
    workspace.write_json(workspace.writable_folder(costs_folder(dataset)) / f"{name}.json", content)


def uploaded_criteria(dataset: str) -> dict[str, Criterion]:
    paths = sorted(workspace.folder(costs_folder(dataset)).glob("*.json"))
    return {path.stem: _read(path, file_state(path)) for path in paths}


@cached
def _read(path: Path, _state: object) -> Criterion:
    rows = workspace.read_json(path)["costs"]
    costs = {(t, m, tuple(names), "".join(unseen)): cost for t, m, names, cost, *unseen in rows}
    table = _Uploaded(costs, any(key[3] for key in costs), any(key[1] for key in costs))
    summary = f"{len(rows):,} costs from an uploaded table."
    name, version = path.stem, digest(rows)
    return Criterion(name, name, "unknown", summary, version, table, declared_version=version)
