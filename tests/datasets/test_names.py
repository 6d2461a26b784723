"""Only the families that MetaXFam drew are shown in words."""

from dataclasses import replace

import numpy as np
import pytest

import metaxfam_core as mx
from metaxfam_core.api import browsing
from metaxfam_core.datasets.library import load_dataset
from metaxfam_core.figures.families import family_map
from metaxfam_core.figures.style import plain_labels
from tests import support

NAMES = ["diamond", "diamond_hole", "hex_hole", "rect_hole", "tri_hole"]


def test_a_users_families_keep_their_names_in_figures_reports_and_options(inline, tmp_path):
    study = mx.Study(support.saved(support.table_dataset(families=NAMES)), models=("ridge",))
    mx.run(study, progress=False)
    dataset = load_dataset(study.dataset)
    shown = [
        mx.figure(study, "families").to_json(),
        family_map(browsing.family_map(dataset), "hex_hole", dataset.family_label).to_json(),
        mx.write_report(study, tmp_path / "r.html").read_text(encoding="utf-8"),
    ]
    assert all("hex_hole" in text and "six lobes" not in text for text in shown)
    with pytest.raises(mx.UserError, match="Unknown family 'six lobes'"):
        mx.planned_subsets(replace(study, test_families=("six lobes",)))
    with pytest.raises(mx.UserError, match=r"Allowed: a \.html file"):
        mx.write_report(study, tmp_path / "r.pdf")
    assert not (tmp_path / "r.pdf").exists()


def test_built_in_families_are_shown_and_accepted_in_words():
    study = mx.Study("metaxfam-d", test_families=("six lobes",), max_subsets=5)
    assert set(mx.planned_subsets(study).unseen) == {"hex_hole"}
    assert load_dataset("metaxfam-d").family_label("hex_hole") == "six lobes"


def test_long_names_stay_distinct_in_a_chart():
    start = "Regional hospital of the northern district, "
    wards = [f"{start}ward {ward}, second floor, scanner {at}" for ward in (1, 2) for at in "AB"]
    labels = plain_labels([*wards, start.strip(), "short", "short", "<b>"])
    assert len(set(labels[:5])) == 5
    assert labels[5:] == ["short", "short", "&lt;b&gt;"]
    sites = plain_labels([f"{start}ward 1", f"{start}ward 2"])
    assert sites == ["Regional…ward 1", "Regional…ward 2"]
    random = np.random.default_rng(0)
    for _ in range(50):
        names = {"".join(random.choice(["a" * 9, "a_", "b"], 7)) for _ in range(30)}
        assert len(set(plain_labels(names, 12))) == len(names)
