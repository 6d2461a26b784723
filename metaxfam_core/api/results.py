"""Reading fits, and the tables, figures and reports made from them."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, cast

import pandas as pd
from threadpoolctl import threadpool_limits

from metaxfam_core.analysis import agreement, families, rankings, subsets
from metaxfam_core.analysis.results import Results, Source, read_results
from metaxfam_core.analysis.scores import SCORES
from metaxfam_core.analysis.verdicts import verdicts_table
from metaxfam_core.api import studies
from metaxfam_core.api.progress import failures_table
from metaxfam_core.datasets.library import load_dataset
from metaxfam_core.datasets.parts import default_target
from metaxfam_core.errors import UserError, unknown_name
from metaxfam_core.storage import workspace
from metaxfam_core.study.plan import Plan
from metaxfam_core.study.setting import Setting
from metaxfam_core.study.spec import StudyLike, as_study

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Readable = StudyLike | Results


def read(
    study: StudyLike | Plan,
    score: str | None = None,
    settings: Sequence[Setting] | None = None,
    source: Source = Source.STUDY,
) -> Results:
    """A study's fits and criteria, for its own settings or for these."""
    return read_results(studies.plan(study), source, score, settings)


def fitting_score(study: StudyLike, score: str | None, targets: Sequence[str] = ()) -> str | None:
    """The score, or its like for the other kind if it fits none of the (study's) targets."""
    dataset = load_dataset((study := as_study(study)).dataset)
    kinds = list(map(dataset.kind_of, targets or study.targets or [default_target(dataset)]))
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
    with _reading(cast(Readable, study), score, correlation) as found:
        frame = _TABLES[table](found).copy()
        if table in ("criteria", "verdicts"):
            frame.attrs["notes"] = found.inapplicable
        if table == "verdicts":
            from metaxfam_core.figures import answers

            frame.attrs["notes"] += [answers.scope(found), *answers.cautions(found)]
        return frame


def each_subset(found: Results, setting: Setting, criterion: str = "") -> pd.DataFrame:
    """One setting's subsets, with one score and cost each. `each_family` shows their means."""
    whole = found.under(SCORES["mean_r2"]) if found.score.combine == "each" else found
    return subsets.subsets_table(whole, setting, criterion)


def figure(
    study: Readable, kind: str = "rankings", score: str | None = None, correlation: str = "spearman"
) -> "Figure":
    """One of the report's charts. `rankings` shows the study's first target and budget."""
    from metaxfam_core.figures.named import CHARTS, draw

    if kind not in CHARTS:
        raise unknown_name("figure", kind, CHARTS)
    with _reading(study, score, correlation) as found:
        return draw(found, kind)


def report_html(study: Readable, score: str | None = None, correlation: str = "spearman") -> str:
    from metaxfam_core.figures import report

    with _reading(study, score, correlation) as found:
        return report.report_html(found)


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
        with _reading(study, own, correlation) as one:
            scores.append(one.score.name)
            dataset = one.plan.study.dataset
            name = Path(study).stem if isinstance(study, str | Path) else dataset
            name += f" ({len(frames) + 1})" if name in frames else ""
            frames[name] = results(one, table)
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


_TABLES: dict[str, Callable[[Results], pd.DataFrame]] = {
    "criteria": rankings.criteria_table,
    "agreement": agreement.agreement_table,
    "verdicts": verdicts_table,
    "scores": subsets.scores_table,
    "costs": subsets.costs_table,
    "each_family": rankings.each_family_table,
    "differences": rankings.differences_table,
    "effects": rankings.effects_table,
    "comparisons": rankings.comparisons_table,
    "factors": agreement.factors_table,
    "families": families.families_table,
    "fragility": families.fragility_table,
    "ceilings": agreement.ceilings_table,
    "failures": lambda found: failures_table(found.plan),
}


@contextmanager
def _reading(study: Readable, score: str | None, correlation: str) -> Iterator[Results]:
    """Results that were read already keep their score, and their reader shows their notes."""
    if isinstance(study, Results):
        yield study
        return
    # Criteria multiply small matrices, where threads only fight with the worker for cores.
    with threadpool_limits(1):
        yield (found := read(study, score).correlated_by(correlation))
    notes = found.notes
    if empty := len(found.fits) - len(found.rankable.fits):
        notes.append(
            f"{empty} of {len(found.fits)} settings have too few stored fits to rank. "
            "Run the study first, or look at its failures table."
        )
    for note in notes:
        warnings.warn(note, stacklevel=4)
