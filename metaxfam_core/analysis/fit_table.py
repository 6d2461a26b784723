"""The stored fits that a correlation may use: the subsets up to the first one not yet fitted."""

from dataclasses import astuple, dataclass, replace
from itertools import chain, islice

import numpy as np

from metaxfam_core.analysis.scores import Moments, Score, moments
from metaxfam_core.analysis.statistics.tables import ErrorTable, membership
from metaxfam_core.datasets.pool import LabelledPool
from metaxfam_core.storage import fit_store
from metaxfam_core.storage.cache import cached
from metaxfam_core.storage.digest import digest
from metaxfam_core.storage.fit_files import shipped
from metaxfam_core.study.keys import Series
from metaxfam_core.study.rows import Rows
from metaxfam_core.study.subsets import Scope, first_subsets, seeded_order


@dataclass(frozen=True, eq=False)
class FitTable:
    """One row a subset: its place in the seeded order, its families, and its error totals.

    `key` names the content. `failed` fits have no row, and `shipped` ones came with the package.
    Where `barred[s, f]` is true, family f has no say in a subset that trains on family s.
    """

    key: str
    series: Series
    scope: Scope
    labels: Moments
    positions: np.ndarray
    subsets: np.ndarray
    totals: np.ndarray
    failed: int
    shipped: int
    barred: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def draws(self) -> int:
        """How much of the seeded order it covers."""
        return int(self.positions.max(initial=0)) + 1

    @property
    def members(self) -> np.ndarray:
        return membership(self.subsets, len(self.labels.count))

    def counted(self, score: Score) -> np.ndarray:
        counted = counted_families(self.subsets, self.scope, score.scorable(self.labels))
        return counted if self.barred is None else counted & ~self.barred[self.subsets].any(axis=1)

    def scores_copies(self, shared: np.ndarray, score: Score) -> bool:
        return bool(shared.any() and (self.counted(score) & shared[self.subsets].any(axis=1)).any())

    def apart_from(self, shared: np.ndarray) -> "FitTable":
        return replace(self, key=digest(self.key, "barred", shared), barred=shared)

    def only(self, rows: np.ndarray) -> "FitTable":
        """The rows where a mask is true."""
        if rows.all():
            return self
        kept = {name: vars(self)[name][rows] for name in ("positions", "subsets", "totals")}
        return replace(self, key=digest(self.key, rows), **kept)

    def without(self, family: int) -> "FitTable":
        """As in a study that never had the family."""
        scope = Scope(*(tuple(f for f in each if f != family) for each in astuple(self.scope)))
        fits = self.only(~self.members[:, family])
        return replace(fits, key=digest(fits.key, "without", family), scope=scope)


def counted_families(subsets: np.ndarray, scope: Scope, scorable: np.ndarray) -> np.ndarray:
    """[i, f] says whether family f has a say in the score of subset i."""
    is_scored = scorable & np.isin(np.arange(len(scorable)), scope.scored)
    return np.asarray(~membership(subsets, len(scorable)) & is_scored)


@cached
def errors(fits: FitTable, score: Score) -> np.ndarray:
    """Each subset's error, where lower is better."""
    return score.subset_errors(fits.totals, fits.labels, fits.counted(score))


@cached
def error_table(fits: FitTable, score: Score) -> ErrorTable:
    by_family = score.combine == "each"
    return ErrorTable(
        ids=fits.positions,
        subsets=fits.subsets,
        sources=fits.scope.candidates,
        counted=fits.counted(score),
        values=score.metric.family_errors(fits.totals, fits.labels)
        if by_family
        else errors(fits, score)[:, None],
        combine=score.combine,
        note=score.metric.why_undefined,
        missing=fits.failed,
    )


@cached
def read_fits(
    labelled: LabelledPool, series: Series, scope: Scope, budget: int, draws: int, revision: str
) -> FitTable:
    """Stops at the first subset with no entry, so hand-picked fits cannot bias what is read.

    `revision` names what this workspace holds of the series. With none, only files are read.
    """
    prefix, held_out = series.prefix(), set(scope.test_families)
    own = fit_store.own_results(prefix) if revision else {}
    stored, built_in = fit_store.file_results(prefix) | own, shipped().results.get(prefix, {})
    positions, subsets, totals, failed, from_shipped = [], [], [], 0, 0
    # Settings share the start of the order, which is slow to draw. More is drawn only if needed.
    start = first_subsets(scope.families, budget, min(draws, 2 ** len(stored).bit_length()))
    order = chain(start, islice(seeded_order(scope.families, budget), len(start), draws))
    for position, subset in enumerate(islice(order, draws)):
        if not held_out.isdisjoint(subset):
            continue
        if (found := stored.get(key := Rows(subset).key)) is None:
            break
        if isinstance(found, fit_store.Failure) or not len(found):
            failed += 1
            continue
        positions.append(position)
        subsets.append(subset)
        totals.append(found)
        from_shipped += key in built_in and key not in own
    width = len(labelled.families) * labelled.pool.kind_of(series.target).totals_a_family
    arrays = np.array(subsets, int).reshape(-1, budget), np.array(totals, float).reshape(-1, width)
    name = digest(series.id, scope.families, scope.test_families, budget, failed, *arrays)
    labels = moments(labelled, series.target)
    return FitTable(
        name, series, scope, labels, np.array(positions, int), *arrays, failed, from_shipped
    )
