"""Rebuilds the results that ship in the package. `make results` gives it its own workspace.

A shipped fit, PCA basis or set of stand-in labels whose key is unchanged is kept, since their last
digits differ between processors and the fits were trained on these. Every other table is redone.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, product
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import metaxfam_core as mx
from metaxfam_core.analysis.advice.comparison import alternatives
from metaxfam_core.analysis.advice.curve import curve_points, recommended_subsets
from metaxfam_core.analysis.advice.question import question_on
from metaxfam_core.analysis.advice.search import single_changes
from metaxfam_core.analysis.results import Source
from metaxfam_core.api import browsing, finding, picks
from metaxfam_core.api.advice import advising
from metaxfam_core.api.asking import Asked
from metaxfam_core.api.results import read
from metaxfam_core.datasets.library import BUILT_IN, BUILT_IN_CELLS, load_dataset
from metaxfam_core.execution.attended import run_to_end
from metaxfam_core.execution.queue import Request
from metaxfam_core.storage import cache, fit_files, fit_store, workspace
from metaxfam_core.storage.archive import read_archive, write_archive
from metaxfam_core.study.plan import make_plan
from metaxfam_core.study.rows import Rows
from metaxfam_core.study.spec import Study, built_in_studies, read_study

TARGETS = ("C11", "C22", "C33")
_REHEARSED = (
    "metaxfam22-pairs",
    "metaxfam22-deduplicated",
    "metaxfam-d-pairs",
    "shifted-digits-pairs",
    "gapminder-pairs",
)
_KEPT = ("pca_basis-", "taught-")
_PICK_SIZES = (2, 3, 4)


def every_target() -> list[tuple[str, str]]:
    own = {name: load_dataset(name).targets for name in BUILT_IN if name not in BUILT_IN_CELLS}
    return [(name, each) for name in BUILT_IN for each in own.get(name, TARGETS)]


def ship_fits() -> None:
    fits: dict[str, dict[str, np.ndarray]] = {}
    index: dict[str, Any] = {}
    studies = [Request(read_study(name)) for name in built_in_studies()]
    studies += [Request(replace(read_study(name), criteria=("rehearsal",))) for name in _REHEARSED]
    for request in chain(studies, advice_requests()):
        plan = make_plan(request.study)
        assert not run_to_end(plan, request)[1].failed, "A built-in fit failed."
        for planned in plan.fits_on(request.rows, request.rehearsed) if request.rows else plan.fits:
            stored = fit_store.results(prefix := planned.series.prefix())
            own = fits.setdefault(prefix, {})
            own |= {rows.key: np.asarray(stored[rows.key]) for rows in planned.rows}
            if not request.rows:  # Another machine's timings would mislead, so none are shipped.
                dataset = request.study.dataset
                index |= fit_store.index_entry(planned.series, planned.budget, dataset, None)
    fit_files.write_fit_file(fit_files.SHIPPED, fit_files.FitFile(index, fits))


def advice_requests() -> Iterator[Request]:
    """The splits, what Pick opens on, and the curves."""
    for name, target in every_target():
        splits = browsing.split_rows(make_plan(Study(name)).labelled.pool).values()
        yield Request(Study(name, (target,), ("forest",)), tuple(chain(*splits)))
        results = read(Study(name, (target,)), source=Source.POOL)
        plan, question = results.plan, question_on(results, target)
        recommended = plan.family_indices(mx.recommend(name, target, 2).families[0])
        for setting in results.settings:
            rows = list(alternatives(plan, recommended).values())
            if setting.model == "forest":
                points = curve_points(results, setting, question, recommended_subsets(question))
                rows += [each for *_, each in points]
            yield Request(Study(name, (target,), (setting.model,)), tuple(dict.fromkeys(rows)))
        # Best to add and Best swap, beside the recommended pair.
        asked = advising(Asked(Study(name, (target,), ("forest",), budgets=(2,)))).question
        changes = single_changes(asked, recommended)
        rows = [Rows(each) for each in dict.fromkeys(chain(*changes))]
        yield Request(asked.plan.study, tuple(rows), rehearsed=True)


def ship_tables() -> None:
    for name in built_in_studies():
        mx.results(name)
    finding.scenes()
    finding.doubts()
    for (name, target), size in product(every_target(), _PICK_SIZES):
        results = read(Study(name))
        begun = advising(Asked(Study(name, (target,), ("forest",), budgets=(size,))))
        picks.opinions(results.only([]), target, begun.search.result().best[0][0])
    paths = sorted(workspace.folder("tables").glob("*.npz"))
    tables = {path.stem: read_archive(path)[1]["table"] for path in paths}
    write_archive(cache.SHIPPED, {}, read_archive(cache.SHIPPED)[1] | tables)


def forget_tables() -> None:
    for path in workspace.folder("tables").glob("*.npz"):
        if not path.name.startswith(_KEPT):
            path.unlink()
    tables = read_archive(cache.SHIPPED)[1]
    write_archive(cache.SHIPPED, {}, {n: tables[n] for n in tables if n.startswith(_KEPT)})


if __name__ == "__main__":
    threadpool_limits(1)
    forget_tables()
    ship_fits()
    ship_tables()
