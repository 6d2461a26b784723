"""The command line's grammar. It imports nothing heavy, so that `--help` answers at once."""

from argparse import SUPPRESS, ArgumentParser
from typing import Any, NoReturn

from metaxfam_core.errors import UserError

_STUDY = "a study file, or the name of a built-in study"
_TABLES = (
    "criteria (the default), verdicts, overall, comparisons, effects, differences, each_family, "
    "transfer, floor, fragility, scores, costs, agreement, factors, families, ceilings or failures"
)
_CHECKED_COLUMNS = {
    "source": "what was trained on: a family, several joined by ' + ', or a pretrained network",
    "unseen": "the family that it was scored on",
    "score": "how well it did",
    "model": "the model class",
    "dataset": "the benchmark, if there are several",
    "target": "the quantity that was predicted, if there are several",
    "preprocessing": "the preprocessing, if there are several",
}


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. See {self.prog} --help.")


def build_parser() -> ArgumentParser:
    parser = _Parser(
        prog="metaxfam",
        description="Test whether a transferability criterion measures the data or only the "
        "model. With no command, opens the dashboard.",
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    parser.add_argument("--port", type=int, help="the dashboard's port (default: 8501 or the next)")
    parser.add_argument(
        "--plugin",
        dest="plugins",
        action="append",
        default=[],
        metavar="FILE",
        help="load criteria and models",
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run fits on this Dask cluster")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(
        name: str, summary: str, prints_table: bool = False, calls: str = ""
    ) -> ArgumentParser:
        """Options reach the public function that it `calls` by their names."""
        added: ArgumentParser = commands.add_parser(name, help=summary, description=summary)
        added.set_defaults(function=calls or name.replace("-", "_"))
        if prints_table:
            added.add_argument(
                "--format", choices=["text", "csv", "json", "markdown", "latex"], default="text"
            )
        return added

    run = command("run", "run a study to its end; Ctrl-C pauses it")
    _study(run)
    run.add_argument("--workers", type=int, metavar="N", help="processes (default: one a core)")
    run.add_argument("--scheduler", metavar="ADDRESS", default=SUPPRESS, help="a Dask cluster")
    run.add_argument("--fresh", action="store_true", help="ignore the shipped scores")
    run.add_argument("--retry", action="store_true", help="refit what failed")

    results = command(
        "results",
        "print a study's results, or several studies' verdicts side by side",
        prints_table=True,
    )
    _study(results, scored=True, nargs="+")
    results.add_argument("--table", help=_TABLES)

    check = command("check", "judge criteria from a table of results, with no dataset", True)
    check.add_argument("file", help="one row for each source, unseen target and model")
    for name, summary in _CHECKED_COLUMNS.items():
        is_required = name in ("source", "unseen", "score")
        check.add_argument(f"--{name}", metavar="COL", help=summary, required=is_required)
    _names(check, "--criterion", "COL", "one or more", required=True)
    _names(check, "--lower-is-better", "COL", "such as errors and distances (default: higher is)")
    check.add_argument(
        "--table",
        help="verdicts (the default), overall, criteria, comparisons, effects, differences, "
        "each_family, agreement or transfer",
    )
    _correlation(check)
    for each in (results, check):
        each.add_argument(
            "--against", metavar="NAME", help="compare this criterion with each other"
        )
        _output(each)

    report = command("report", "write a study's results as one offline page", calls="write_report")
    _study(report, scored=True)
    _output(report, "the .html file to write", dest="path", required=True)

    recommend = command("recommend", "list the rows to label, or the families to use or buy", True)
    recommend.add_argument("dataset")
    _names(recommend, "--target", "TARGET", "one or more", required=True)
    recommend.add_argument("--labels", type=int, metavar="N", help="list N rows to label next")
    recommend.add_argument(
        "--budget", type=int, metavar="K", help="keep to K families; alone, rank such subsets"
    )
    recommend.add_argument("--prices", metavar="FILE", help="a table of family and price")
    recommend.add_argument(
        "--spend", type=float, metavar="N", help="rank the sets of further families that N buys"
    )
    recommend.add_argument(
        "--stand-in", metavar="COLUMN", help="rehearse on this cheap estimate; for cells, coarse"
    )
    _names(recommend, "--require", "FAMILY", "families that must be trained on")
    _kept_out(recommend)
    recommend.add_argument("--top", type=int, default=10, metavar="N", help="subsets to print")
    recommend.add_argument(
        "--criterion", help="rank by this alone (default: stored scores, then rehearsal)"
    )
    recommend.add_argument("--score", help="what the subset should do well on, as for `results`")
    _names(
        recommend, "--model", "MODEL", "the model to advise for (default: forest)", dest="models"
    )
    _output(recommend)

    compare = command("compare", "train on a pick of families, and on its alternatives", True)
    predict = command("predict", "train on the labelled rows, and predict the others", True)
    forecast = command("forecast", "give the error to expect on families with no labels", True)
    for each in (compare, predict, forecast):
        each.add_argument("dataset")
        each.add_argument("--target", required=True)
        _names(each, "--families", "FAMILY", "the families to train on", required=each is compare)
        each.add_argument("--preprocessing", help="default: raw")
        _output(each)
    _names(compare, "--model", "MODEL", "default: forest, and cnn or ridge", dest="models")
    _kept_out(compare)
    for each in (predict, forecast):
        each.add_argument("--model", help="default: forest")
    predict.add_argument("--rows", metavar="FILE", help="predict this table's rows instead")

    labels = command("add-labels", "add the labels of a filled-in list of rows")
    labels.add_argument("dataset")
    labels.add_argument("source", metavar="FILE", help="the list from `recommend --labels`")
    labels.add_argument("--replace", action="store_true", help="also change existing labels")

    generate = command("generate", "draw a new dataset like a built-in one", prints_table=True)
    generate.add_argument("recipe", help="metaxfam22, metaxfam-d or shifted-digits")
    generate.add_argument("--seed", type=int, default=0, metavar="N")
    _new_name(generate)

    command("audit", "count a dataset's rows and duplicates", True).add_argument("dataset")

    homogenize = command("homogenize", "print the stiffness of cells", prints_table=True)
    homogenize.add_argument(
        "cells", nargs="+", metavar="FILE", help="pictures, text grids or arrays"
    )
    _cells(homogenize)

    add = command(
        "import", "add a dataset from cells, images, embeddings or a table", True, "import_data"
    )
    add.add_argument(
        "source",
        nargs="+",
        metavar="path",
        help="a table: text, a workbook, Parquet, JSON lines, LIBSVM, ARFF, NPZ or MAT; several "
        "of them, one a family, also as a folder or zip; embeddings; or a folder, zip or stack of "
        "cells or images",
    )
    _new_name(add)
    add.add_argument(
        "--images",
        action="store_true",
        help="grey or colour images, as in family/class/picture folders",
    )
    add.add_argument(
        "--labels",
        metavar="FILE",
        help="a table of families and targets, for embeddings or pictures",
    )
    add.add_argument("--family", metavar="COLUMN", help="a table's family column")
    add.add_argument(
        "--clusters", type=int, metavar="N", help="with no such column, make N families by k-means"
    )
    _names(
        add,
        "--target",
        "COLUMN",
        "a table's target columns; for cells, the labels to keep, solve or fill in later",
        dest="targets",
    )
    _names(
        add,
        "--feature",
        "COLUMN",
        "the features (default: all other columns but row ids)",
        dest="features",
    )
    _names(add, "--classes", "COLUMN", "targets whose numbers stand for classes")
    _names(add, "--ignore", "COLUMN", "columns that are not features")
    for each in (add, labels, predict, check, recommend):
        each.add_argument("--decimal", choices=[".", ","], help="settles an ambiguous decimal mark")
        each.add_argument("--sheet", help="a workbook's sheet (default: the fullest)")
    for each in (add, labels, predict, check):
        each.add_argument(
            "--gap",
            action="append",
            metavar="VALUE",
            help="a code for a missing value, such as -9999, or COLUMN=VALUE; may be repeated",
        )
    add.add_argument("--folder", help="import only this folder of an archive")
    _cells(add)

    export = command(
        "export", "write a dataset in a form that imports back unchanged", calls="export_dataset"
    )
    export.add_argument("dataset")
    _output(export, "default: named after the dataset", dest="path")

    subsets = command(
        "subsets", "list a study's subsets, to train a model elsewhere", True, "planned_subsets"
    )
    _study(subsets)
    _output(subsets)

    scores = command("import-scores", "add a model that was trained elsewhere")
    _study(scores)
    scores.add_argument(
        "source",
        metavar="path",
        help="the table from `metaxfam subsets`, with its scores filled in",
    )
    _new_name(scores)

    costs = command("import-costs", "add a criterion that was computed elsewhere")
    costs.add_argument("dataset")
    costs.add_argument(
        "source",
        metavar="path",
        help="a table of families and cost, and optionally target and model",
    )
    _new_name(costs)
    for each in (add, labels, predict, check, recommend, scores, costs):
        each.add_argument("--encoding", help="of a text file, such as cp1250 (default: worked out)")

    command("studies", "list your studies, and how far each has come", True, "list_studies")
    pause = command("pause", "stop a study; its finished fits are kept")
    resume = command("resume", "go on with a study in the background")
    resume.add_argument("--retry", action="store_true", help="refit what failed")
    clear = command("clear-study", "delete the fits that one study alone uses")
    delete = command("delete-study", "stop a study and take it off the list")
    delete.add_argument("--fits", action="store_true", help="also the fits that it alone uses")
    for each in (pause, resume, clear, delete):
        each.add_argument("study", help="its name or id from `metaxfam studies`, or its file")

    delete = command("delete-dataset", "delete one of your datasets; its fits stay")
    delete.add_argument("dataset")
    delete.add_argument("--yes", action="store_true", help="even though studies use it")

    storage = command("storage", "show the space used, or clear fits", prints_table=True)
    storage.add_argument("--clear", metavar="DATASET", help="delete the fits computed here for it")
    storage.add_argument("--model", help="with --clear: only this model's, even imported scores")
    storage.add_argument("--unused", action="store_true", help="with --clear: spare every study")
    storage.add_argument("--yes", action="store_true", help="with --clear: even of several studies")
    return parser


def _study(parser: ArgumentParser, scored: bool = False, **more: Any) -> None:
    parser.add_argument("study", help=_STUDY, **more)
    if scored:
        parser.add_argument(
            "--score",
            help="worst_r2 (the default), mean_r2, pooled_r2 or worst_rmse; for classes, "
            "worst_balanced_accuracy (the default), balanced_accuracy, worst_accuracy, "
            "mean_accuracy or each_family_accuracy; or each_family",
        )
        _correlation(parser)


def _correlation(parser: ArgumentParser) -> None:
    parser.add_argument("--correlation", help="spearman (the default), kendall or weighted_kendall")


def _names(parser: ArgumentParser, flag: str, metavar: str, summary: str, **more: Any) -> None:
    parser.add_argument(flag, action="extend", nargs="+", metavar=metavar, help=summary, **more)


def _output(
    parser: ArgumentParser, summary: str = "write a .csv or .parquet file", **more: Any
) -> None:
    parser.add_argument("-o", "--output", metavar="FILE", help=summary, **more)
    parser.add_argument("--replace", action="store_true", help="overwrite that file if it exists")


def _kept_out(parser: ArgumentParser) -> None:
    _names(parser, "--exclude", "FAMILY", "families never to train on")
    _names(parser, "--test-families", "FAMILY", "the deployment families to aim at")


def _new_name(parser: ArgumentParser) -> None:
    parser.add_argument("--name", required=True)
    parser.add_argument("--replace", action="store_true", help="overwrite one of that name")


def _cells(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--size", type=int, metavar="N", help="resample the longer side to N pixels"
    )
    parser.add_argument("--invert", action="store_true", help="swap solid and void")
    parser.add_argument(
        "--threshold", type=float, metavar="LEVEL", help="split grey pixels into two phases here"
    )
    parser.add_argument(
        "--layout",
        choices=["first", "last", "flat", "flat-matlab"],
        help="the axis that counts an array's cells, or that they are flattened",
    )
    parser.add_argument("--plane", choices=["strain", "stress"], help="default: strain")
    parser.add_argument("--young", type=float, metavar="E", help="the solid's modulus (default: 1)")
    parser.add_argument("--poisson", type=float, metavar="NU", help="default: 0.3")
    parser.add_argument(
        "--void", type=float, metavar="E", help="the void's modulus (default: 1e-6 of E)"
    )
    parser.add_argument(
        "--void-poisson", type=float, metavar="NU", help="the void's ratio (default: the solid's)"
    )
