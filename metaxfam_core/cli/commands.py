"""The `metaxfam` command: it calls the API, and prints results to stdout, the rest to stderr."""

from __future__ import annotations

import json
import os
import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Any

import metaxfam_core
from metaxfam_core.cli.grammar import build_parser
from metaxfam_core.errors import UserError, counted

if TYPE_CHECKING:
    import pandas as pd


def main(argv: Sequence[str] | None = None) -> None:
    # Verdicts hold ρ, which a pipe in a legacy code page cannot carry.
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say(f"Warning: {message}")
            _dispatch(build_parser().parse_args(argv))
    except UserError as error:
        _say(f"metaxfam: {error}")
        sys.exit(2)
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        _say(f"metaxfam: {error}")
        sys.exit(2)
    except KeyboardInterrupt:
        _say("Stopped. Every finished fit is kept; run the same command to go on.")
        sys.exit(130)


def _dispatch(args: Namespace) -> None:
    if args.version:
        print(f"metaxfam {metaxfam_core.__version__}")
        return
    from metaxfam_core.storage.plugins import LAUNCH_VARIABLE
    from metaxfam_core.storage.workspace import check_file_is_free

    # The dashboard, its worker and every study that is read from a file get these plug-ins.
    os.environ[LAUNCH_VARIABLE] = os.pathsep.join(
        str(Path(each).resolve()) for each in args.plugins
    )
    if args.command is None:
        from metaxfam_core.cli.launcher import launch

        launch(args.port, args.plugins, args.scheduler)
        return
    if output := vars(args).get("output") or vars(args).get("path"):
        check_file_is_free(Path(output), args.replace)
    match args.command, _call(args):
        case "add-labels", count:
            verb = "Added or changed" if args.replace else "Added"
            _say(f"{verb} {counted(count, 'label')} in {args.dataset}.")
        case "run", counts:
            _report_run(counts)
        case "import-scores", count:
            _say(f"Added the model {args.name} with {count:,} fits.")
        case "import-costs", count:
            _say(f"Added the criterion {args.name} with {count:,} costs.")
        case "pause", _:
            _say(f"Paused {args.study}. Its finished fits are kept.")
        case "resume", _:
            _say(f"Resumed {args.study} in the background. `metaxfam studies` shows its progress.")
        case "clear-study", count:
            _say(f"Fits deleted: {count:,}.")
        case "delete-study", count:
            _say(f"Deleted the study {args.study}. Fits deleted: {count:,}.")
        case "delete-dataset", _:
            _say(f"Deleted the dataset {args.dataset}.")
        case _, Path() as path:
            _say(f"Wrote {path}.")
        case "storage", table:
            if args.clear:
                count = metaxfam_core.clear(args.clear, args.model, args.unused, args.yes)
                _say(f"Fits deleted: {count:,}.")
                table = _call(args)
            elif args.model or args.unused or args.yes:
                raise UserError(
                    "--model, --unused or --yes does nothing alone. Add --clear DATASET."
                )
            _show(table, args, gap="")
        case _, table:
            _show(table, args, digits=9 if args.command == "homogenize" else 3)


def _call(args: Namespace) -> Any:
    """The command's public function, with each option that was given and that it takes by name."""
    function = getattr(metaxfam_core, args.function)
    given = {name: value for name, value in vars(args).items() if value is not None}
    names = signature(function).parameters
    return function(**{name: value for name, value in given.items() if name in names})


def _report_run(counts: dict[str, int]) -> None:
    _say("{planned:,} fits planned: {cached:,} cached, {fitted:,} fitted.".format(**counts))
    if counts["failed"]:
        _say(f"{counts['failed']:,} failed. See `results --table failures`, and `run --retry`.")
    if counts["left"]:
        _say(f"It was paused, from the dashboard or another command, with {counts['left']:,} left.")
        sys.exit(1)


def _show(table: pd.DataFrame, args: Namespace, digits: int = 3, gap: str = "undefined") -> None:
    from metaxfam_core.datasets.export import table_bytes
    from metaxfam_core.storage import workspace

    notes, leading = table.attrs.get("notes", []), table.attrs.get("leading", 0)
    for note in notes[:leading]:
        _say(note)
    if output := vars(args).get("output"):
        kind = Path(output).suffix.lower().removeprefix(".")
        if kind not in ("csv", "parquet"):
            raise UserError(f"Cannot write {output}. Allowed: a .csv or .parquet file.")
        _say(f"Wrote {workspace.write_bytes(Path(output), table_bytes(table, kind))}.")
    elif args.format == "json":
        records = table.astype(object).where(table.notna(), None).to_dict("records")
        print(json.dumps(records, indent=1))
    elif args.format == "csv":
        sys.stdout.buffer.write(table_bytes(table, "csv", "utf-8"))
    else:
        print(metaxfam_core.format_table(table, args.format, digits, gap))
    sys.stdout.flush()
    for note in notes[leading:]:
        _say(note)


def _say(message: str) -> None:
    print(" ".join(message.splitlines()), file=sys.stderr)
