"""The widgets that describe a study. Their values live in the URL."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import streamlit as st

from metaxfam_core.api.views import offered_targets
from metaxfam_core.datasets.features import PCA_SIZE
from metaxfam_core.figures import labels
from metaxfam_core.figures.labels import GLOSSARY
from metaxfam_core.models.preprocessing import MOST_COMPONENTS, checked_preprocessing
from metaxfam_core.study.plan import Plan
from metaxfam_core.study.spec import MOST_SUBSETS, Study
from pages.components.shared import url_state
from pages.components.shared.text import escape

_MOST_PILLS = 10
_REPEAT_SUBSETS = 30


def choose_grid(usual: Plan) -> Study | None:
    """`usual`'s study with the user's changes. None means that some part is left empty."""
    study = usual.study
    targets = _choose_some(
        "Targets to predict",
        offered_targets(usual),
        "targets",
        study.targets,
        labels.target_label,
    )
    models = _choose_some(
        "Models",
        list(usual.models),
        "models",
        study.models,
        lambda name: labels.model_label(name, usual.models),
        help="\n".join(
            f"- **{escape(labels.model_label(name, usual.models))}**: {escape(model.summary)}"
            for name, model in usual.models.items()
        ),
    )
    views = _choose_preprocessing(usual)
    with st.container(horizontal=True):
        budgets = url_state.choose_many(
            st.multiselect,
            "Budgets",
            range(1, usual.scope.largest_budget + 1),
            "budgets",
            study.budgets,
            format_func=labels.budget_label,
            help=GLOSSARY["budget"],
            placeholder="Choose a budget",
        )
        max_subsets = url_state.choose_number(
            "Subsets of each",
            "max_subsets",
            range(1, MOST_SUBSETS + 1),
            study.max_subsets,
            help="A random sample of this many, or all of them where there are fewer.",
        )
        seeds = url_state.choose_one(
            st.segmented_control,
            "Second seed",
            [1, 2],
            "seeds",
            len(study.seeds),
            format_func={1: "None", 2: f"On {_REPEAT_SUBSETS} subsets"}.get,
            help=f"Refitting a sample with another seed gives the ceiling. {GLOSSARY['ceiling']}",
            size="large",
        )
    pool = _choose_pool(usual)
    if not (targets and models and views and budgets):
        return None
    if seeds != len(study.seeds):
        repeats = _REPEAT_SUBSETS if seeds > 1 else None
        study = replace(study, seeds=tuple(range(seeds)), repeat_subsets=repeats)
    grid = {"targets": targets, "models": models, "preprocessing": views, "budgets": budgets}
    return _changed(study, max_subsets=max_subsets, **grid, **pool)


def _changed(study: Study, **chosen: Any) -> Study:
    """The same names in another order are no change, though they would give the study a new id."""
    for key, value in chosen.items():
        if not isinstance(value, list) or set(value) != set(getattr(study, key)):
            study = replace(study, **{key: value})
    return study


def _choose_preprocessing(usual: Plan) -> list[str]:
    kind = usual.labelled.pool.kind
    two_point = " Two-point: a cell's autocorrelation, which ignores where it is centred."
    with st.container(horizontal=True, gap="medium"):
        names = _choose_some(
            "What the models see",
            list(kind.preprocessing),
            "preprocessing",
            usual.study.preprocessing,
            labels.preprocessing_label,
            help="The preprocessing. PCA: the inputs compressed to their main directions."
            + two_point * ("two_point" in kind.preprocessing),
        )
        if "pca" not in names:
            return names
        sizes = range(1, MOST_COMPONENTS + 1)
        size = url_state.choose_number("PCA components", "pca_size", sizes, PCA_SIZE)
    sized = checked_preprocessing(f"pca{size}", kind)
    return [sized if name == "pca" else name for name in names]


def _choose_pool(usual: Plan) -> dict[str, object]:
    def choose_families(label: str, name: str, **texts: str) -> list[str]:
        everyone, default = usual.labelled.families, getattr(usual.study, name)
        return url_state.choose_many(
            st.multiselect, label, everyone, name, default, format_func=usual.family_label, **texts
        )

    study = usual.study
    with st.expander("Advanced: families, rows and pilot"):
        families = choose_families("Families", "families", placeholder="All of them")
        test_families = choose_families(
            "Test families",
            "test_families",
            placeholder="Every family that a model was not trained on",
            help="Only these are scored, and they are never trained on.",
        )
        with st.container(horizontal=True):
            rows = url_state.choose_number(
                "Rows a family",
                "rows_per_family",
                range(8, 10**9),
                study.rows_per_family,
                placeholder="The usual",
                help="At most this many. Leave it empty for the dataset's usual number.",
            )
            size = url_state.choose_number(
                "Pilot rows", "pilot_size", range(2, 1001), study.pilot_size, help=GLOSSARY["pilot"]
            )
            seed = url_state.choose_number(
                "Pilot seed", "pilot_seed", range(2**32), study.pilot_seed
            )
        st.caption("Other rows or another pilot need fits of their own. Other families do not.")
    return {
        "families": families,
        "test_families": test_families,
        "rows_per_family": rows,
        "pilot_size": size,
        "pilot_seed": seed,
    }


def _choose_some(
    label: str,
    options: list[str],
    name: str,
    default: Sequence[str],
    shown: Callable[[str], str],
    **arguments: Any,
) -> list[str]:
    if len(options) > _MOST_PILLS:
        return url_state.choose_many(
            st.multiselect, label, options, name, default, format_func=shown, **arguments
        )
    arguments |= {"format_func": lambda option: escape(shown(option)), "wrap": True}
    return url_state.choose_many(st.pills, label, options, name, default, **arguments)
