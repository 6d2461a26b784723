"""Which classes a model takes for which."""

import pandas as pd
from plotly.graph_objects import Figure

from metaxfam_core.figures import style
from metaxfam_core.figures.style import plain

_MOST_CLASSES = 30


def confusion_figure(table: pd.DataFrame, target: str) -> Figure:
    """One model's unseen rows, by true and predicted class. Of many, those most often missed."""
    unseen = table[~table.trained_on]
    missed = (unseen.true != unseen.predicted).groupby(unseen.true, observed=False).sum()
    names = list(missed.nlargest(_MOST_CLASSES).sort_index().index)
    place, totals = {name: at for at, name in enumerate(names)}, unseen.true.value_counts()
    counts = unseen.groupby(["true", "predicted"]).size()
    cells = [(a, b, n, n / totals[a]) for (a, b), n in counts.items() if a in place and b in place]
    colour = style.model_colour(table.model.iloc[0])
    tiles = style.tiles(
        [place[predicted] for _, predicted, _, _ in cells],
        [place[true] for true, *_ in cells],
        [style.translucent(colour, round(0.05 + 0.95 * share, 2)) for *_, share in cells],
        [f"{share:.0%} of {plain(a)} taken for {plain(b)} ({n:,})" for a, b, n, share in cells],
    )
    ends, labels = [-0.5, len(names) - 0.5], [plain(name, 14) for name in names]
    some = f" (the {len(names)} classes most often missed)" * (len(names) < len(missed))
    return style.figure(
        [tiles, style.line(ends, ends, style.NEUTRAL)],
        max(360, 16 * len(names) + 120),
        xaxis=style.category_axis(labels, title=f"Predicted on unseen families{some}", range=ends),
        yaxis=style.row_axis(labels, title=f"True {plain(target, 40)}", range=ends[::-1]),
    )
