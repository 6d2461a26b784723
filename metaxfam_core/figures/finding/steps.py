"""The steps that retell the published study. Every number comes from the fits, and a title claims
only what an interval supports.
"""

import numpy as np
import pandas as pd

from metaxfam_core.analysis import published
from metaxfam_core.analysis.agreement import criterion_agreement, subset_agreement
from metaxfam_core.analysis.rankings import criteria_table, difference, pooled_effect
from metaxfam_core.analysis.results import Results
from metaxfam_core.analysis.statistics.jackknife import Estimate
from metaxfam_core.analysis.statistics.ranks import spearman
from metaxfam_core.analysis.subsets import subsets_table
from metaxfam_core.figures import style
from metaxfam_core.figures.answers import estimate_in_words
from metaxfam_core.figures.finding.charts import intervals_figure, slope_figure
from metaxfam_core.figures.finding.parts import (
    CNN,
    FOREST,
    RHO_AXIS,
    Step,
    Story,
    moves,
    paired,
    records,
    spread,
    view_of,
    with_published,
)
from metaxfam_core.figures.labels import (
    Names,
    budget_label,
    number,
    rounded,
    span,
    subset_label,
    term,
)
from metaxfam_core.figures.subsets import spread_of_scores_figure, two_rankings_figure
from metaxfam_core.study.setting import Setting

_DIRECTIONAL = ["anisotropy_sum", "anisotropy_max"]
_INTERVALS = "Bars are 95% intervals, from leaving out one training family at a time."


def choice_matters(story: Story) -> Step:
    results = story["metaxfam22-pairs"]
    table = subsets_table(results, FOREST)
    best, worst = table.loc[table.score.idxmax()], table.loc[table.score.idxmin()]
    ratio, names = (1 - worst.score) / (1 - best.score), Names.of(results)
    text = (
        f"A pair's score is its lowest {term('R²')} on a family that it never saw. The best pair, "
        f"{subset_label(best.families, names.family)}, scores {rounded(best.score)}, and the "
        f"worst, {subset_label(worst.families, names.family)}, scores {rounded(worst.score)}. "
        f"That is <b>{number(ratio, 0)} times the error</b> from the same number of training cells."
    )
    return Step(
        "choice",
        "The choice of families matters" if ratio > 2 else "The choice of families matters little",
        text,
        spread_of_scores_figure(table, names, "forest"),
        table,
        view_of(results, [FOREST]),
        note="Random forest, predicting stiffness along y (C22). One dot a pair.",
        families=[*best.families, *worst.families],
    )


def mmd_looks_real(story: Story) -> Step:
    results = story["metaxfam22-pairs"]
    settings = [Setting(t, "forest", "raw", k) for t in ("C22", "C33", "C11") for k in (2, 4)]
    studies = {2: results, 4: story["metaxfam22-fours"]}
    table = pd.concat([with_published(studies[each.budget], [each]) for each in settings])
    table["label"] = [f"{each.target}, {budget_label(each.budget)}" for each in settings]
    repeats, other = table[table.target != "C11"].rho, table[table.target == "C11"].rho
    clear = int((table[table.target != "C11"].low > 0).sum())
    steady = clear >= len(repeats) - 1
    text = (
        f"Under the forest, MMD's {term('ρ')} is <b>{spread(repeats)}</b> for stiffness along y "
        f"(C22) and in shear (C33), with two families or four. "
        f"Of these {len(repeats)} intervals, {clear} lie above zero."
        f" Along x (C11) it is {spread(other)}{', a first warning' if other.max() < 0.2 else ''}."
    )
    return Step(
        "repeats",
        "MMD looks real" if steady else "MMD repeats, within wide intervals",
        text,
        intervals_figure(table, Names.of(results), f"MMD's {RHO_AXIS}"),
        table,
        view_of(results, settings, study="all"),
        note=_INTERVALS,
    )


def subsets_keep_order(story: Story) -> Step:
    results = story["metaxfam22-pairs"]
    forest, cnn = (subsets_table(results, each) for each in (FOREST, CNN))
    table = forest[["families"]].assign(
        **{"the forest": forest.percentile, "the CNN": cnn.percentile}
    )
    rho, on_c11 = (
        _agreement(results, FOREST._replace(target=t), CNN._replace(target=t))
        for t in ("C22", "C11")
    )
    kept = min(rho.low, on_c11.low) > 0
    text = (
        f"Now train a {term('CNN')} on the same pairs. The two models' rankings agree at "
        f"<b>ρ = {estimate_in_words(*rho[:3])}</b> on C22, and "
        f"{estimate_in_words(*on_c11[:3])} on C11. "
        + ("A good pair for one tends to be good for the other." if kept else "That is unproven.")
    )
    return Step(
        "subsets-agree",
        f"Change the model, and the subsets {'keep much of' if kept else 'may lose'} their order",
        text,
        two_rankings_figure(table, "the forest", "the CNN", results.plan.family_label),
        table,
        view_of(results, [FOREST, CNN], show="agreement"),
        published="{} and {} on two targets.".format(*published.FOREST_CNN_AGREEMENT),
        note="One dot a pair, on C22. On the line, both models would rank it the same.",
    )


def criteria_lose_order(story: Story) -> Step:
    results, names = story["metaxfam22-pairs"], Names.of(story["metaxfam22-pairs"])
    nine = list(results.published.criteria)
    before, after = (
        records(results, nine, [each]).set_index("criterion").rho for each in (FOREST, CNN)
    )
    table = pd.DataFrame({"before": before, "after": after, "published": False})
    table["label"] = [names.criteria[name] for name in nine]
    gap = difference(results, "mmd", FOREST, CNN)
    ahead = [names.criteria[column.idxmax()] for column in (before, after)]
    agreement = spearman(before.to_numpy(), after.to_numpy())
    agreement_of_all = criterion_agreement(results, FOREST, CNN)
    was, now = before[_DIRECTIONAL].mean(), after[_DIRECTIONAL].mean()
    text = (
        f"MMD {moves(before.mmd, after.mmd)}, <b>{paired(gap)}</b>. The directional criteria, "
        f"which prefer families with high {term('anisotropy')}, {moves(was, now, plural=True)}. "
        f"The two orders of the study's nine criteria agree at ρ = {number(agreement)}: "
        f"{ahead[0]} leads under the forest, and {ahead[1]} under the CNN."
    )
    colours = {names.criteria[name]: style.CONTRARY for name in _DIRECTIONAL} | {
        "MMD": style.ACCENT
    }
    headings = [
        style.coloured(f"<b>{names.model(model)}</b>", style.model_colour(model))
        for model in ("forest", "cnn")
    ]
    mmd = [number(published.MMD_RHO[each]) for each in (FOREST, CNN)]
    return Step(
        "criteria-disagree",
        "But MMD's ρ falls with the model" if gap.low > 0 else "MMD's change is unproven",
        text,
        slope_figure(table, headings, colours, RHO_AXIS),
        table.drop(columns="published").rename(columns={"before": "forest", "after": "cnn"}),
        view_of(results, [FOREST, CNN], group="published"),
        published=f"MMD {mmd[0]} to {mmd[1]}; the directional criteria "
        f"{spread(published.DIRECTIONAL_UNDER_CNN)} under the CNN.",
        note=f"The study's nine criteria on C22, over the same pairs. With our additions and "
        f"controls, the two orders agree at {number(agreement_of_all)}. Differences are taken "
        "before rounding.",
    )


def survivor_reverses(story: Story) -> Step:
    results = story["metaxfam22-pairs"]
    settings = [each._replace(target=t) for t in ("C11", "C22", "C33") for each in (FOREST, CNN)]
    weakest = (
        records(results, list(results.published.criteria), settings[:4])
        .groupby("criterion")
        .rho.min()
    )
    survivor, names = str(weakest.idxmax()), Names.of(results)
    table = records(results, [survivor], settings).assign(published=np.nan)
    table["label"] = [f"{each.target}, {names.model(each.model)}" for each in settings]
    shear = table.iloc[4]
    otherwise = "carries on" if shear.low > 0 else "is unproven"
    reverses = shear.high < 0 < weakest.max()
    text = (
        f"Of the nine, {names.criteria[survivor]} does best across both models on C11 and C22, "
        f"with ρ of {spread(table.rho[:4])}. Ask for shear stiffness (C33), and under the forest "
        f"it is <b>{number(shear.rho)}</b> ({span(shear.low, shear.high)})."
        + " There it points toward the worse subsets."
        * bool(reverses)
    )
    return Step(
        "target",
        f"Change the target, and the survivor {'reverses' if reverses else otherwise}",
        text,
        intervals_figure(table, names, f"{names.criteria[survivor]}'s {RHO_AXIS}"),
        table,
        view_of(results, settings, criterion=survivor, target="C33"),
        published="a criterion that was positive on C11 and C22 turned strongly negative on C33.",
        note=_INTERVALS,
    )


def preprocessing_matters(story: Story) -> Step:
    results = story["ten-families"]
    rows = criteria_table(results)
    physics = [
        name for name in list(results.published.criteria) if results.criteria[name].sees == "pilot"
    ]
    groups = {
        "Physics criteria": (physics, published.PHYSICS_FROM_PCA_TO_RAW),
        "MMD": (["mmd"], published.MMD_FROM_PCA_TO_RAW),
    }
    lines = []
    for label, (criteria, known) in groups.items():
        means = rows[rows.criterion.isin(criteria)].groupby("preprocessing").rho.mean()
        lines += [(label, means.pca, means.raw, False), (f"{label}, published", *known, True)]
    table = pd.DataFrame(lines, columns=["label", "before", "after", "published"])
    raw = [each for each in results.settings if each.preprocessing == "raw"]
    agreement = [
        _agreement(results, each, each._replace(preprocessing="pca")).value for each in raw
    ]
    ours = list(table[~table.published].itertuples())
    gaps = [pooled_effect(results, names, "preprocessing") for names, _ in groups.values()]
    moved = any(gap.p < 0.05 / len(gaps) for gap in gaps)
    text = (
        f"Keep the forest and ten families, but feed it raw pixels in place of {term('PCA')}. The "
        f"subset rankings agree at {spread(agreement)}. On average the physics criteria "
        f"{moves(ours[0].before, ours[0].after, plural=True)}, {paired(gaps[0])}. MMD "
        f"{moves(ours[1].before, ours[1].after)}, {paired(gaps[1])}."
    )
    colours = {name: style.ACCENT if "MMD" in name else style.CONTRARY for name in table.label}
    return Step(
        "preprocessing",
        "Change the preprocessing, and "
        f"{'the criteria shift again' if moved else 'any shift is unproven'}",
        text,
        slope_figure(table, ["<b>PCA</b>", "<b>Raw pixels</b>"], colours, "Mean ρ"),
        table.rename(columns={"before": "pca", "after": "raw"}),
        view_of(results, results.settings),
        published=f"subset rankings agree at {spread(published.RAW_PCA_AGREEMENT)}; its other "
        "figures are the dashed lines.",
        note="Means over three targets and budgets 2 and 3. Physics: the six that see labels.",
    )


def _agreement(results: Results, first: Setting, second: Setting) -> Estimate:
    return subset_agreement(results.fits[first], results.fits[second], results.score)
