"""One question has one answer, whichever way it is asked, and never a stale one."""

from dataclasses import replace

import numpy as np
import pytest

import metaxfam_core as mx
from metaxfam_core.analysis.picks import real_scores
from metaxfam_core.analysis.results import Source
from metaxfam_core.api import picks
from metaxfam_core.api.results import each_subset
from metaxfam_core.api.results import read as read_study
from metaxfam_core.datasets.library import save_dataset
from metaxfam_core.figures.provenance import provenance
from metaxfam_core.study.plan import make_plan
from tests.analysis.planted import noise, plant
from tests.support import saved, table_dataset


@pytest.fixture
def study():
    study = mx.Study(saved(table_dataset()), ["y"], ["ridge"])
    plant(make_plan(study), noise(0, 9))
    return study


def rho(study, name):
    return mx.results(study).set_index("criterion").rho[name]


def test_a_study_reads_its_own_subsets_and_a_pool_reads_all(study):
    small = replace(study, max_subsets=20)
    one, whole = read_study(small), read_study(small, source=Source.POOL)
    assert (set(mx.results(one).n), set(mx.results(whole).n)) == ({20}, {36})
    assert mx.results(one).equals(mx.results(small))
    assert "one study" in provenance(one) and "all stored" in provenance(whole)


@pytest.mark.parametrize("test_families", [(), ("f2", "f7")])
def test_a_subset_has_one_percentile_among_one_set_of_subsets(study, test_families):
    read = read_study(replace(study, test_families=test_families))
    [setting] = read.fits
    table = each_subset(read, setting, "mmd")
    for row in table.itertuples():
        subset = read.plan.family_indices(row.families)
        assert real_scores(read, setting, [subset])[subset] == (row.score, row.percentile)
        assert row.percentile == pytest.approx(
            100 * (table.score < row.score).sum() / (len(table) - 1)
        )
    opinion = picks.opinions(read, "y", subset).set_index("criterion").loc["mmd"]
    assert opinion.among == len(table)
    assert opinion.percentile == pytest.approx(
        100 * (table.cost > row.cost).sum() / (len(table) - 1)
    )


def test_subsets_that_tie_for_first_are_averaged(study):
    @mx.criterion(sees="inputs")
    def without_the_first(pool, train):
        return float(0 not in train)

    read = read_study(study)
    table = each_subset(read, read.settings[0], "without_the_first")
    found = mx.results(read).set_index("criterion").percentile["without_the_first"]
    assert found == pytest.approx(table.percentile[table.cost == 0].mean())


def test_an_upload_named_like_a_built_in_criterion_is_told_apart(study):
    scores = mx.results(study, "scores")
    mx.import_costs("toy", scores[["families"]].assign(cost=-scores.score), "MMD")
    labels = [each.label for each in read_study(study).criteria.values()]
    assert len(labels) == len(set(labels))
    assert rho(study, "MMD") == pytest.approx(1) != rho(study, "mmd")


def test_uploaded_costs_follow_the_content_and_not_the_name(study):
    scores = mx.results(study, "scores")
    mx.import_costs("toy", scores[["families"]].assign(cost=-scores.score), "oracle")
    save_dataset(table_dataset(seed=1), replace=True)
    assert "oracle" not in read_study(study).criteria
    assert rho(replace(study, dataset=saved(table_dataset("again"))), "oracle") == pytest.approx(1)


def test_a_criterion_that_reads_a_file_follows_it(study, tmp_path):
    @mx.per_pool
    def sign(pool):
        return float((tmp_path / "sign").read_text())

    @mx.criterion(sees="inputs")
    def from_file(pool, train):
        return sign(pool) * train.sum()

    (tmp_path / "sign").write_text("1")
    before = rho(study, "from_file")
    (tmp_path / "sign").write_text("-1")
    assert rho(study, "from_file") == pytest.approx(-before)


def test_a_criterion_that_changes_for_one_late_subset_is_followed(study):
    last, special = list(make_plan(study).fits[0].rows[-1].families), {"cost": 0}

    @mx.criterion(sees="inputs")
    def looked_up(pool, train):
        return special["cost"] if train.tolist() == last else train.sum()

    before = rho(study, "looked_up")
    special["cost"] = 100
    assert rho(study, "looked_up") != before


def test_a_criterion_that_is_not_repeatable_is_asked_for_a_version(study):
    def dice(pool, train):
        return np.random.default_rng().random()

    mx.criterion()(dice)
    with pytest.warns(UserWarning, match="dice gives other costs each time.*version="):
        mx.results(study)
    mx.criterion(version=1)(dice)
    first = rho(study, "dice")
    assert rho(study, "dice") == first
    mx.criterion(version=2)(dice)
    assert rho(study, "dice") != first
