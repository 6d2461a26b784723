"""Reading fits, and the tables, figures and reports made from them."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, cast

import pandas as pd
from threadpoolctl import threadpool_limits

from metaxfam_core.analysis import agreement, comparisons, families, rankings, subsets
from metaxfam_core.analysis import results as reading
from metaxfam_core.analysis.results import Results
from metaxfam_core.analysis.scores import SCORES
from metaxfam_core.analysis.verdicts import verdicts_table
from metaxfam_core.api import studies
from metaxfam_core.datasets.library import load_dataset
from metaxfam_core.errors import UserError, unknown_name
from metaxfam_core.storage import workspace
from metaxfam_core.study.keys import Setting
from metaxfam_core.study.plan import default_target
from metaxfam_core.study.spec import StudyLike, as_study

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Readable = StudyLike | Results


def read_study(
    study: StudyLike, score: str | None = None, settings: Sequence[Setting] | None = None
) -> Results:
    """The subsets and seeds that one study plans, for its own settings or for these."""
    return reading.read_study(studies.plan(study), score, settings)


def read_pool(study: StudyLike, score: str | None, settings: Sequence[Setting]) -> Results:
    """All that is stored for these settings on the study's pool, whichever study fitted it."""
    return reading.read_pool(studies.plan(study), score, settings)


def fitting_score(study: StudyLike, score: str | None, targets: Sequence[str] = ()) -> str | None:
    """The score, or its like for the other kind if it fits none of the (study's) targets."""
    dataset = load_dataset((study := as_study(study)).dataset)
    kinds = list(map(dataset.target_kind, targets or study.targets or [default_target(dataset)]))
    if score not in SCORES or SCORES[score].kind in kinds:
        return score
    return SCORES[score].for_kind(kinds[0]).name


def results(
    study: Readable | Sequence[Readable],
    table: str | None = None,
    score: str | None = None,
    correlation: str = "spearman",
) -> pd.DataFrame:
    """A result table from the stored fits: `criteria` unless one is named. NaN means undefined.

    A list of studies gives their tables together, or else their verdicts side by side.
    """
    if isinstance(study, list | tuple):
        if len(study) != 1:
            return _across(study, table or "verdicts", score, correlation)
        [study] = study
    if (table := table or "criteria") not in _TABLES:
        raise unknown_name("table", table, _TABLES)
    with _reading(cast(Readable, study), score, correlation) as read:
        found = _with_outdated(_TABLES[table](read).copy(), read.outdated)
        if table in ("criteria", "verdicts"):
            found.attrs["notes"] = read.inapplicable
        if table == "verdicts":
            from metaxfam_core.figures import answers

            found.attrs["notes"] += [answers.scope(read), *answers.cautions(read)]
        return found


def figure(
    study: Readable, kind: str = "rankings", score: str | None = None, correlation: str = "spearman"
) -> "Figure":
    """One of the report's charts. `rankings` shows the study's first target and budget."""
    from metaxfam_core.figures.named import CHARTS, draw

    if kind not in CHARTS:
        raise unknown_name("figure", kind, CHARTS)
    with _reading(study, score, correlation) as read:
        return draw(read, kind)


def report_html(study: Readable, score: str | None = None, correlation: str = "spearman") -> str:
    from metaxfam_core.figures import report

    with _reading(study, score, correlation) as read:
        return report.report_html(read)


def write_report(
    study: Readable, path: str | Path, score: str | None = None, correlation: str = "spearman"
) -> Path:
    """One HTML page that needs no network."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise UserError(f"Cannot write {path}. Allowed: a .html file, which a browser can print.")
    return workspace.write_bytes(Path(path), report_html(study, score, correlation).encode())


def _across(
    several: Sequence[Readable], table: str, score: str | None, correlation: str
) -> pd.DataFrame:
    if not several:
        raise UserError("Name at least one study.")
    frames: dict[str, pd.DataFrame] = {}
    scores: list[str] = []
    for study in several:
        own = score if isinstance(study, Results) else fitting_score(study, score)
        with _reading(study, own, correlation) as read:
            scores.append(read.score.name)
            dataset = read.plan.study.dataset
            name = Path(study).stem if isinstance(study, str | Path) else dataset
            name += f" ({len(frames) + 1})" * (name in frames)
            frames[name] = results(read, table)
            frames[name].insert(0, "dataset", dataset)
    found = pd.concat(frames, names=["study"]).reset_index(0).reset_index(drop=True)
    found["study"] = pd.Categorical(found.study, list(frames))
    if table == "verdicts":
        strength = found.groupby("criterion").rho.transform("mean")
        found = found.assign(strength=-strength).sort_values(["strength", "criterion", "study"])
        found = found.drop(columns="strength").reset_index(drop=True)
    found.attrs = {"is_across": table == "verdicts"}
    if len(set(scores)) > 1:
        used = "; ".join(f"{name}, {each}" for name, each in zip(frames, scores, strict=True))
        found.attrs["notes"] = [f"Scores: {used}."]
    return found


def _with_outdated(table: pd.DataFrame, settings: list[Setting]) -> pd.DataFrame:
    """If some fits are outdated, a column marks the rows that may rest on them."""
    if not settings:
        return table
    if set(Setting._fields) <= set(table) and "factor" not in table:
        return table.assign(outdated=table.set_index(list(Setting._fields)).index.isin(settings))
    return table.assign(outdated=True)


def _failures(read: Results) -> pd.DataFrame:
    records = [(*setting, *rest) for setting, *rest in studies.failures(read.plan.study)]
    return pd.DataFrame(records, columns=[*Setting._fields, "families", "reason"])


_TABLES: dict[str, Callable[[Results], pd.DataFrame]] = {
    "criteria": rankings.criteria_table,
    "agreement": agreement.agreement_table,
    "verdicts": verdicts_table,
    "scores": subsets.scores_table,
    "costs": subsets.costs_table,
    "each_family": rankings.each_family_table,
    "differences": comparisons.differences_table,
    "effects": comparisons.effects_table,
    "comparisons": comparisons.comparisons_table,
    "factors": agreement.factors_table,
    "families": families.families_table,
    "fragility": families.fragility_table,
    "ceilings": agreement.ceilings_table,
    "failures": _failures,
}


@contextmanager
def _reading(study: Readable, score: str | None, correlation: str) -> Iterator[Results]:
    """Results that were read already keep their score, and their reader shows their notes."""
    if isinstance(study, Results):
        yield study
        return
    # Criteria multiply small matrices, where threads only fight with the worker for cores.
    with threadpool_limits(1):
        yield (read := read_study(study, score).correlated_by(correlation))
    notes = read.notes
    if empty := len(read.fits) - len(read.rankable.fits):
        notes.append(
            f"{empty} of {len(read.fits)} settings have too few stored fits to rank. "
            "Run the study first, or look at its failures table."
        )
    for note in notes:
        warnings.warn(note, stacklevel=4)
