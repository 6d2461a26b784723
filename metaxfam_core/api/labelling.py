"""The rows to label next."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from metaxfam_core.analysis.advice.labelling import most_useful_rows
from metaxfam_core.analysis.advice.search import allowed_families
from metaxfam_core.datasets.library import load_dataset
from metaxfam_core.errors import UserError, counted
from metaxfam_core.study.plan import Plan, make_plan
from metaxfam_core.study.spec import Study, as_names


def rows_to_label(
    study: Study, count: int, require: Sequence[str] = (), exclude: Sequence[str] = ()
) -> pd.DataFrame:
    """That many of the rows that lack one of the study's targets, in the order chosen."""
    plan = make_plan(study, all_rows=True)
    pool, notes = plan.labelled.pool, []
    required, excluded = (plan.family_indices(as_names(each)) for each in (require, exclude))
    allowed = allowed_families(plan, required, excluded)
    has_label = np.isfinite([plan.labelled.labels[each] for each in plan.study.targets]).all(axis=0)
    if has_label.all():
        has_label = ~has_label
        notes.append("Every row has a label already, so this is the list that would start afresh.")
    is_allowed = np.isin(pool.family_index, allowed)
    free, known = np.flatnonzero(is_allowed & ~has_label), np.flatnonzero(is_allowed & has_label)
    if not len(free):
        raise UserError("Every row of the allowed families has a label already.")
    if not isinstance(count, int | np.integer) or not 1 <= count <= len(free):
        raise UserError(
            f"labels cannot be {count}. Allowed: 1 to {len(free):,}, the unlabelled rows of "
            f"{counted(len(allowed), 'allowed family', 'allowed families')}."
        )
    wanted = np.flatnonzero(np.isin(pool.family_index, plan.scope.scored))
    with threadpool_limits(1):
        table = named_rows(plan, most_useful_rows(pool, int(count), free, known, wanted, required))
    held = f", beside the {counted(len(known), 'label')} that they hold" if len(known) else ""
    spread = counted(table.family.nunique(), "family", "families")
    table.attrs["notes"] = [*notes, f"{counted(count, 'row')} from {spread}{held}."]
    return table


def label_counts(dataset: str) -> pd.DataFrame:
    """For every family, how many of its rows lack each target."""
    whole = load_dataset(dataset).all_rows
    gaps = pd.DataFrame({name: np.isnan(values) for name, values in whole.targets.items()})
    return gaps.groupby(whole.family_index).sum().set_axis(list(whole.families))


def named_rows(plan: Plan, rows: np.ndarray) -> pd.DataFrame:
    """Each row's family, and where the user's own files hold it."""
    whole = load_dataset(plan.study.dataset).all_rows
    families = np.array(whole.families, object)[whole.family_index[rows]]
    return pd.DataFrame({"family": families, "row": whole.row_origins[rows]})
