"""The wall time and peak memory of each command on the built-in datasets."""

from collections.abc import Iterator

from benchmarks.study import run
from benchmarks.timing import measure
from metaxfam_core.models.registry import BUILT_IN
from metaxfam_core.storage import workspace
from metaxfam_core.study.spec import Study
from tests.support import command

LINES = (
    "--help",
    "audit metaxfam22",
    "results metaxfam22-pairs --table verdicts",
    "recommend metaxfam22 --target C22 --budget 4",
    "recommend metaxfam22 --target C22 --budget 3 --criterion pilot_probe",
    "recommend metaxfam22 --target C22 --budget 3",
    "forecast metaxfam22 --target C22",
    "recommend metaxfam22 --target C22 --budget 8",
    "report finding -o {}/finding.html",
    "generate metaxfam22 --seed 1 --name again",
)


def rows() -> Iterator[str]:
    yield "\n| Command | Seconds | Largest process, MB |\n|---|--:|--:|"
    folder = workspace.home().parent
    for line in LINES:
        yield "| `{}` | {:.2f} | {:.0f} |".format(
            line, *measure(command(*line.format(folder).split()))
        )
    report = command("report", "metaxfam22-pairs", "-o", folder / "report.html")
    yield "| `report metaxfam22-pairs` | {:.2f} | {:.0f} |".format(*measure(report))
    everything = Study("metaxfam22", (), tuple(BUILT_IN), ("raw", "pca", "two_point"), (4,), 1)
    yield "| `run`: a set of four under every model and preprocessing | {:.2f} | {:.0f} |".format(
        *run(everything)
    )
