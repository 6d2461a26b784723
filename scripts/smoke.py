"""Tries an installed MetaXFam as a user would: commands, a study, all six pages and a hand pick.

The arguments start the Python that has it, such as `wine python.exe`. Set METAXFAM_HOME to an
empty folder. The browser runs on this machine.
"""

import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import expect

import metaxfam_core as mx
from tests.pages.driving import chromium, new_page, serving, visit

_STUDY = 'dataset = "metaxfam-d"\nmodels = ["forest", "cnn", "knn"]\nmax_subsets = 4\n'
_PAGES = ("", "criteria", "check", "pick", "data", "studies")
_PATIENCE_MS = 600_000


def main(python: list[str]) -> None:
    home = Path(os.environ.pop("METAXFAM_HOME")).resolve()
    (folder := home / "work").mkdir(parents=True)
    launcher = [*python, "-m", "metaxfam_core"]

    def metaxfam(line: str) -> str:
        # Wine refuses a plain file as its output, so it gets pipes.
        done = subprocess.run(
            [*launcher, *line.split()],
            input=b"",
            capture_output=True,
            cwd=folder,
            env=os.environ | {"METAXFAM_HOME": str(home / "theirs")},
        )
        assert not done.returncode, done.stderr.decode(errors="replace")
        print(f"ok: {line}", flush=True)
        return str(done.stdout.decode())

    os.environ["METAXFAM_HOME"] = str(home / "ours")
    (folder / "study.toml").write_text(_STUDY, encoding="utf-8")
    assert "holds" in metaxfam("results gapminder-pairs --table verdicts")
    metaxfam("report finding -o finding.html")
    metaxfam("run study.toml --fresh")
    theirs = pd.read_csv(io.StringIO(metaxfam("results study.toml --table scores --format csv")))
    gaps = np.abs(theirs.score / mx.results(folder / "study.toml", "scores").score - 1)
    print("Largest gap from the shipped scores:", gaps.groupby(theirs.model).max().to_dict())
    assert gaps[theirs.model != "cnn"].max() < 1e-6
    assert "rehearsal" in metaxfam("recommend gapminder-life --target lifeExp --budget 3")

    with serving(home / "theirs", launcher=launcher) as server, chromium() as browser:
        (page := new_page(browser)).set_default_timeout(_PATIENCE_MS)
        for name in _PAGES:
            visit(page, f"{server.url}/{name}")
            expect(page.locator("h1")).to_be_visible()
            print(f"ok: /{name}", flush=True)
        picked = "&".join(f"families={each}" for each in ("ellipse", "chevron", "honeycomb"))
        visit(page, f"{server.url}/pick?dataset=metaxfam-d&models=forest&{picked}")
        expect(page.locator(".decision")).to_contain_text("Your pick gives", timeout=_PATIENCE_MS)
        print("ok: a hand pick, through the background worker")


if __name__ == "__main__":
    main(sys.argv[1:])
