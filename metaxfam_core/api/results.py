"""Reading fits, and the tables, figures and reports made from them."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from metaxfam_core.analysis import agreement, families, floor, rankings, subsets, transfer, verdicts
from metaxfam_core.analysis.results import Results, Source, read_results
from metaxfam_core.analysis.scores import SCORES
from metaxfam_core.analysis.statistics import comparisons
from metaxfam_core.analysis.statistics.evidence import by_family
from metaxfam_core.analysis.statistics.verdicts import judge_together
from metaxfam_core.api import studies
from metaxfam_core.api.progress import failures_table
from metaxfam_core.datasets.library import load_dataset
from metaxfam_core.datasets.parts import default_target
from metaxfam_core.errors import UserError, unknown_name
from metaxfam_core.figures import answers
from metaxfam_core.figures.labels import Names
from metaxfam_core.storage import workspace
from metaxfam_core.study.plan import Plan
from metaxfam_core.study.setting import Setting
from metaxfam_core.study.spec import StudyLike, as_study

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Readable = StudyLike | Results
_USUAL = None, "spearman"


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
    against: str | None = None,
) -> pd.DataFrame:
    """A result table from the stored fits: `criteria` unless one is named. NaN means undefined.

    A list of studies gives their tables together, or else their verdicts side by side. `overall`
    pools them. `against` limits the comparisons to those of one criterion.
    """
    several = list(study) if isinstance(study, list | tuple) else [cast(Readable, study)]
    if not several:
        raise UserError("Name at least one study.")
    table = check_against(table, against) or ("verdicts" if len(several) > 1 else "criteria")
    if table not in (allowed := [*_TABLES, "comparisons", "overall"]):
        raise unknown_name("table", table, allowed)
    with ExitStack() as stack:
        readings: dict[str, Results] = {}
        for each in several:
            own = (
                fitting_score(each, score)
                if several[1:] and not isinstance(each, Results)
                else score
            )
            found = stack.enter_context(_reading(each, own, correlation))
            name = Path(each).stem if isinstance(each, str | Path) else found.plan.study.dataset
            readings[f"{name} ({len(readings) + 1})" if name in readings else name] = found
        frame = _table_of(readings, table, against)
        frame.attrs |= answers.remarks(readings, table, frame)
        return Names.of(*readings.values()).attached_to(frame)


def check_against(table: str | None, against: str | None) -> str | None:
    """The table that is meant."""
    if against and table not in (None, "comparisons"):
        raise UserError(f"--against is for the comparisons table, and not for {table}.")
    return "comparisons" if against else table


def together(
    frames: Mapping[str, pd.DataFrame], datasets: Sequence[str], table: str
) -> pd.DataFrame:
    """The tables of several studies, by their names, as one."""
    found = pd.concat(frames.values(), ignore_index=True)
    place = np.repeat(np.arange(len(frames)), list(map(len, frames.values())))
    found.insert(0, "dataset", np.array(datasets)[place])
    found.insert(0, "study", pd.Categorical.from_codes(place, list(frames)))
    if table == "verdicts":
        strength = found.groupby("criterion").rho.transform("mean")
        found = found.assign(strength=-strength).sort_values(["strength", "criterion", "study"])
        found = found.drop(columns="strength").reset_index(drop=True)
    found.attrs = {"is_across": table == "verdicts"}
    return found


def each_subset(found: Results, setting: Setting, criterion: str = "") -> pd.DataFrame:
    """One setting's subsets, with one score and cost each. `each_family` shows their means."""
    whole = found.asking("mean") if found.score.combine == "each" else found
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
    from metaxfam_core.api import finding
    from metaxfam_core.figures import report

    if study == "finding" and not Path("finding").is_file() and (score, correlation) == _USUAL:
        return finding.scenes()
    with _reading(study, score, correlation) as found:
        return report.report_html(found)


def write_report(
    study: Readable, path: str | Path, score: str | None = None, correlation: str = "spearman"
) -> Path:
    """One HTML page that needs no network. The built-in study `finding` gives the five scenes."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise UserError(f"Cannot write {path}. Allowed: a .html file, which a browser can print.")
    return workspace.write_bytes(Path(path), report_html(study, score, correlation).encode())


def _table_of(readings: Mapping[str, Results], table: str, against: str | None) -> pd.DataFrame:
    if table == "overall":
        return judge_together({name: verdicts.case_of(each) for name, each in readings.items()})
    make = _TABLES.get(table, lambda found: verdicts.comparisons_table(found, against))
    frames = {name: make(each).copy() for name, each in readings.items()}
    if len(frames) == 1:
        return frames.popitem()[1]
    return together(frames, [each.plan.study.dataset for each in readings.values()], table)


_TABLES: dict[str, Callable[[Results], pd.DataFrame]] = {
    "criteria": rankings.criteria_table,
    "agreement": lambda found: comparisons.between_models(rankings.error_tables(found)),
    "verdicts": verdicts.verdicts_table,
    "scores": subsets.scores_table,
    "costs": subsets.costs_table,
    "floor": floor.floor_table,
    "transfer": transfer.transfer_table,
    "each_family": lambda found: by_family(rankings.evidence(found.asking("each"))),
    "differences": verdicts.differences_table,
    "effects": verdicts.effects_table,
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
    if isinstance(study, list | tuple):
        raise UserError("A figure or a report is of one study. `results` takes several.")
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
