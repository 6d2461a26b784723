"""What a pick scores, from the cache or the worker, and what the criteria say of it."""

import html

import numpy as np
import pandas as pd
import streamlit as st

from metaxfam_core.api import picks
from metaxfam_core.api.labelling import label_counts
from metaxfam_core.figures import labels
from metaxfam_core.figures.decision import outcome_in_words
from metaxfam_core.figures.labels import Names
from metaxfam_core.figures.picks import opinions_figure, predictions_figure, unseen_figure
from metaxfam_core.figures.style import model_colour
from metaxfam_core.study.setting import Setting
from pages.components.pick.controls import Pick
from pages.components.shared import url_state
from pages.components.shared.charts import chart
from pages.components.shared.missing import offer_missing_settings
from pages.components.shared.text import escape
from pages.components.shared.training import train

TRAINING = "Training for {}, ahead of any running study."
_MOST_NAMED = 4
# Seconds. A warm worker returns a forest well within this.
_QUICK = 0.8


def real_scores(pick: Pick) -> str:
    """A card for each model: its error in the target's units, then its score and percentile.

    It returns the outcome under the advised model in a sentence, once that is known.
    """
    results, names = pick.results, Names.of(pick.results)
    if not results.settings:
        st.info("Choose at least one model.")
        return ""
    table, missing = picks.scores(results, pick.subset)
    families, cards = picks.family_errors(results, pick.subset), []
    for setting in results.settings:
        value, lines = "…", ["training now"]
        if setting.model in table.index:
            row = table.loc[setting.model]
            failing = _failing(families[families.model == setting.model], names)
            value, lines = labels.rounded(row.error), [failing, _standing(pick, setting, row)]
        elif results.plan.models[setting.model].build is None:
            value, lines = "none", ["no score was imported for this subset"]
        elif any(setting.model in each.study.models for each in missing.failed):
            value, lines = "failed", ["see below"]
        colour = model_colour(setting.model)
        details = "".join(f"<small>{html.escape(line)}</small>" for line in lines)
        cards.append(
            f'<div style="border-color:{colour}">'
            f"<span>{html.escape(names.model(setting.model))}: {pick.measure.label}</span>"
            f'<strong style="color:{colour}">{value}</strong>{details}</div>'
        )
    st.html(f'<div class="headline">{"".join(cards)}</div>')
    if len(table):
        baseline = labels.rounded(table.baseline.iloc[0])
        st.markdown(
            f"{pick.measure.guessing.capitalize()} of these unseen rows gives **{baseline}**. "
            "A model *fails* on a family where it does worse than that guess."
        )
    train(results.plan, missing, TRAINING.format("scores"), patience=_QUICK)
    if not missing.requests:
        offer_missing_settings(results, "To rank your pick, fit other subsets of its size")
    if pick.model not in table.index:
        return ""
    own = table.loc[pick.model]
    return outcome_in_words(own.error, own.baseline, pick.measure, names.model(pick.model))


def _failing(rows: pd.DataFrame, names: Names) -> str:
    """Of one model's unseen families."""
    rows = rows.sort_values("error", ascending=False)
    failing = [names.family(name) for name in rows.family[rows.fails]]
    if not failing:
        return f"Fails on no family. Worst on {names.family(rows.family.iloc[0])}."
    named = ", ".join(failing[:_MOST_NAMED]) + ("…" if len(failing) > _MOST_NAMED else ".")
    return f"Fails on {len(failing)} of {len(rows)}: {named}"


def _standing(pick: Pick, setting: Setting, row: pd.Series) -> str:
    results, rank = pick.results, "too few others to rank it"
    if not np.isnan(row.percentile):
        others = labels.among(len(results.fits[setting]), setting.budget, results)
        rank = f"percentile {row.percentile:.0f} among {others}"
    return f"{results.score.label} {labels.rounded(row.score)}, {rank}"


def opinions(pick: Pick) -> None:
    with st.spinner("Working out the criteria for subsets of this size."):
        table = picks.opinions(pick.results, pick.target, pick.subset)
    real = picks.scores(pick.results, pick.subset)[0].percentile.dropna().to_dict()
    note = f"Among {labels.among(table.among.max(), len(pick.subset), pick.results)}."
    note += " A good criterion's bar ends near the lines." if real else ""
    chart(opinions_figure(table, Names.of(pick.results), real), table, "opinions", note)


def unseen_families(pick: Pick) -> None:
    table = picks.family_errors(pick.results, pick.subset)
    if table.empty:
        st.info("This fills in once a model has been trained on the pick.")
        return
    figure = unseen_figure(table, Names.of(pick.results), pick.measure)
    note = "Worst first. A dot to the right of its stroke is worse than the guess."
    chart(figure, pick.as_shown(table), "unseen-families", note)


def predictions(pick: Pick) -> None:
    plan, (tables, missing) = pick.results.plan, picks.predictions(pick.results, pick.subset)
    train(plan, missing, TRAINING.format("predictions"))
    if not tables and not any(missing):
        st.info("Predictions need a model that can be trained here.")
    grid = st.grid(2, min_column_width=380)
    for count, (model, table) in enumerate(tables.items()):
        with grid.cell():
            st.markdown(f"**{escape(labels.model_label(model, plan.models))}**")
            figure = predictions_figure(table, pick.target, plan.family_label)
            chart(figure, pick.as_shown(table), f"predictions-{count}", "On the line is exact.")
    if label_counts(plan.study.dataset)[pick.target].any():
        view = {"task": ["predict"], "train_on": pick.names}
        st.button("Predict the unlabelled rows too", on_click=lambda: url_state.write(**view))
