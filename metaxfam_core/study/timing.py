"""A guess at how long a fit takes, for use until one has been timed."""

from metaxfam_core.models.preprocessing import pca_size
from metaxfam_core.study.keys import Series
from metaxfam_core.study.plan import Plan

_TYPICAL_ROWS = 600
_TYPICAL_WIDTH = 48 * 48


def rough_seconds(plan: Plan, series: Series, budget: int) -> float:
    pool, model = plan.labelled.pool, plan.models[series.model]
    rows = budget * len(pool.family_index) / len(pool.families)
    features = (not model.images and pca_size(series.preprocessing)) or pool.distinct_inputs[0].size
    narrow, wide = model.typical_seconds
    if pool.kind.is_unit_cell and series.preprocessing == "raw" and model.binary_seconds:
        narrow = wide = model.binary_seconds
    seconds = narrow + (wide - narrow) * features / _TYPICAL_WIDTH
    return seconds * max(rows / _TYPICAL_ROWS, 0.3)
