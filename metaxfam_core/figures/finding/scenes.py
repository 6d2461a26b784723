"""The finding in five scenes, as HTML that the Finding page and the offline file both show.

This file works out the figures from the shipped fits, and `scenes.html` has the words.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from metaxfam_core.analysis import published
from metaxfam_core.analysis.advice.comparison import alternatives, comparison_table
from metaxfam_core.analysis.agreement import criterion_agreement, subset_agreement
from metaxfam_core.analysis.fit_table import errors
from metaxfam_core.analysis.rankings import correlation, difference
from metaxfam_core.analysis.results import Results
from metaxfam_core.analysis.statistics.ranks import percentiles
from metaxfam_core.analysis.subsets import subsets_table
from metaxfam_core.figures import labels
from metaxfam_core.figures.cells import family_uris
from metaxfam_core.figures.finding.parts import CNN, FOREST, Story, link_to
from metaxfam_core.figures.style import model_colour
from metaxfam_core.study.setting import Setting

_HERE = Path(__file__).parent
_MODELS = [FOREST._replace(model=name) for name in ("forest", "cnn", "ridge", "knn")]
_ORDERS = [each._replace(preprocessing=p) for p in ("raw", "pca") for each in (FOREST, CNN)]
_RIVALS = ("mmd", "rehearsal")


def scenes_html(story: Story, base: str | None) -> str:
    """Links lead to the dashboard at the path `base`. With none, it is a whole offline page."""
    pages = Environment(loader=FileSystemLoader(_HERE), autoescape=True, undefined=StrictUndefined)
    pages.filters |= {"number": labels.number, "model": labels.model_label, "colour": model_colour}
    page = pages.get_template("offline.html" if base is None else "scenes.html")
    return page.render(facts(story), base=base, published=published)


def facts(story: Story) -> dict[str, Any]:
    results, clean = story["metaxfam22-pairs"], story["metaxfam-d-pairs"]
    pool, pairs = results.plan.labelled.pool, pairs_table(results)
    mmd, fits = (FOREST, CNN), results.fits
    return {
        "families": [(pool.family_label(name), family_uris(pool)[name]) for name in pool.families],
        "members": fits[FOREST].subsets.tolist(),
        "pairs": pairs.drop(columns="families").round(1).to_dict("list"),
        "mmd": {each: _rho(results, "mmd", each) for each in mmd},
        "drop": difference(results, "mmd", *mmd),
        "clean_drop": difference(story["metaxfam22-deduplicated"], "mmd", *mmd),
        "agreement": {
            each.model: subset_agreement(fits[FOREST], fits[each], results.score).value
            for each in _MODELS[1:]
        },
        "orders": {each: _order(results.published, each) for each in _ORDERS},
        "orders_agree": criterion_agreement(results.published, FOREST, CNN),
        "choices": {each.model: _choices(results, each) for each in _MODELS},
        "pilot": results.plan.study.pilot_size,
        "rivals": {
            each.model: {
                c: [_rho(r, c, each) for r in (clean, clean.asking("each"))] for c in _RIVALS
            }
            for each in _MODELS
        },
        "spread": _spread_over_best(clean),
        "links": {
            "mmd": link_to(results, mmd, "subsets"),
            "agreement": link_to(results, _MODELS, "look-closer", show="agreement"),
            "orders": link_to(results, _ORDERS, "rankings", group="published"),
            "rivals": link_to(clean, _MODELS, "rankings", criterion="rehearsal"),
        },
    }


def pairs_table(results: Results) -> pd.DataFrame:
    """Each pair's percentile by MMD, and its real one under each model. 100 is the best."""
    first = subsets_table(results, FOREST, "mmd")
    real = {each.model: subsets_table(results, each).percentile for each in _MODELS}
    return first[["families"]].assign(mmd=percentiles(first.cost.to_numpy()), **real)


def _rho(results: Results, criterion: str, setting: Setting) -> float:
    return float(correlation(results, criterion, setting).rhos[0])


def _order(results: Results, setting: Setting) -> dict[str, float]:
    """Each criterion's ρ by its label, best first."""
    rhos = {each.label: _rho(results, name, setting) for name, each in results.criteria.items()}
    return dict(sorted(rhos.items(), key=lambda item: -item[1]))


def _choices(results: Results, setting: Setting) -> dict[str, int]:
    """The place of each criterion's first pick among the pairs."""
    return {c: int(np.argmin(subsets_table(results, setting, c).cost)) for c in _RIVALS}


def _spread_over_best(results: Results) -> float:
    """The forest's error from an even spread of labels, as a share of that from its best pair."""
    fits = results.fits[FOREST]
    best = tuple(fits.subsets[errors(fits, results.score).argmin()].tolist())
    table = comparison_table(results, [fits.series], alternatives(results.plan, best))
    error = table.set_index("training").rmse
    return float(error["spread"] / error["pick"])
