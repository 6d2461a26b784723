"""Tests the frozen advice on buying, and the forecast, on the data of `unseen.py`.

Run it as `METAXFAM_HOME=build/confirm python -m benchmarks.confirm_advice FOLDER`.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

import metaxfam_core as mx
from benchmarks.unseen import unseen_datasets
from metaxfam_core.analysis.advice.forecast import NEW_FAMILY
from metaxfam_core.datasets.library import load_dataset, save_dataset
from metaxfam_core.study.fit import Batch, run_fit
from metaxfam_core.study.keys import Fit
from metaxfam_core.study.plan import Plan, make_plan
from metaxfam_core.study.rows import Rows

PURCHASES = 16
# How many sets of owned families are drawn, for each size.
FORECASTS = {3: 20, 6: 12, 12: 8}


def real_errors(plan: Plan, owned: list[str]) -> pd.Series:
    """The forest's error on each other family."""
    labelled, [target] = plan.labelled, plan.study.targets
    fit = Fit(plan.series(target, "forest", "raw", 0), Rows(plan.family_indices(owned)))
    totals = run_fit(labelled, Batch.of(plan, plan.models["forest"], fit), fit).totals
    rows = np.bincount(labelled.pool.family_index[labelled.scored_rows])
    errors = labelled.pool.kind_of(target).error.of_mean(totals[: len(rows)] / rows)
    return pd.Series(errors, labelled.families).drop(owned)


def purchase(plan: Plan, owned: list[str]) -> dict[str, float]:
    """The mean error on the rest with one more family, as a share of a random choice's."""
    whole, [target] = load_dataset(plan.study.dataset), plan.study.targets
    is_owned = np.isin(whole.families, owned)[whole.family_index]
    labels = {target: np.where(is_owned, whole.targets[target], np.nan)}
    save_dataset(replace(whole, name="partly-labelled", targets=labels, fixed=None), replace=True)
    prices = {name: 1 for name in plan.labelled.families if name not in owned}
    errors = pd.Series({name: real_errors(plan, [*owned, name]).mean() for name in prices})
    chosen = {
        way: mx.recommend(
            "partly-labelled", target, prices=prices, spend=1, criterion=name, progress=False
        ).families[0][0]
        for way, name in (("advice", None), ("cover", "nearest_neighbor"))
    }
    chosen["best"] = errors.idxmin()
    return {way: errors[name] / errors.mean() for way, name in chosen.items()}


def forecast(plan: Plan, owned: list[str]) -> dict[str, float]:
    """The share of other families within their ranges, and how many times apart the ends are."""
    table = mx.forecast(plan.study.dataset, plan.study.targets[0], owned, progress=False)
    real, table = real_errors(plan, owned), table.set_index("family")
    own, new = table.loc[real.index], table.loc[NEW_FAMILY]
    return {
        "covered": real.between(own.low, own.high).mean(),
        "covered as new": real.between(new.low, new.high).mean(),
        "log width": np.log(own.high / own.low).median(),
        "log width as new": np.log(new.high / new.low),
    }


def main() -> None:
    bought, forecasts = {}, {}
    for name, targets in unseen_datasets().items():
        random = np.random.RandomState(0)
        plans = [make_plan(mx.Study(name, (target,))) for target in targets]
        families = plans[0].labelled.families
        for trial in range(PURCHASES):
            owned = random.permutation(families)[:3].tolist()
            bought[name, trial] = purchase(plans[trial % len(plans)], owned)
        for size, trials in FORECASTS.items():
            for trial in range(trials if size < len(families) else 0):
                owned = random.permutation(families)[:size].tolist()
                forecasts[name, size, trial] = forecast(plans[trial % len(plans)], owned)
    by_data = pd.DataFrame(bought).T.groupby(level=0, sort=False).mean()
    print(by_data.round(3).to_string(), by_data.mean().round(3).to_string(), sep="\n", end="\n\n")
    table = pd.DataFrame(forecasts).T.groupby(level=[0, 1], sort=False).mean()
    for each in (table, table.groupby(level=1).mean()):
        widths = np.exp(each.filter(like="log ")).rename(columns=lambda name: name[4:])
        print(each.filter(like="covered").join(widths).round(2).to_string(), end="\n\n")


if __name__ == "__main__":
    main()
