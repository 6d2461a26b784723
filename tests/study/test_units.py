"""No result depends on a unit, an offset or round-off."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

import metaxfam_core as mx
from metaxfam_core.analysis.scores import scores_of
from metaxfam_core.analysis.statistics.ranks import spearman
from metaxfam_core.analysis.subsets import subsets_table
from metaxfam_core.api.results import read as read_study
from metaxfam_core.datasets.kinds import NUMBERS
from metaxfam_core.datasets.pool import make_pool
from metaxfam_core.migration.outdated import is_outdated
from metaxfam_core.models.preprocessing import prepare
from metaxfam_core.models.registry import BUILT_IN, ModelClass
from metaxfam_core.models.training import train_and_predict
from metaxfam_core.models.units import working_unit
from metaxfam_core.study.keys import Series
from tests.support import cell_dataset, saved, table_dataset

SCORES = scores_of(NUMBERS)

# A scale, and a shift in standard deviations.
UNITS = [(1e-15, 0), (1e15, 1e9), (3e-7, -1e9), (40.0, 1e3)]
TREE = ModelClass("tree", "", "", "", lambda seed: DecisionTreeRegressor(random_state=seed))


def awkward_table():
    """With gaps, one-hot columns, and columns that are constant or blank in some families."""
    dataset = table_dataset(families=5, rows=20)
    family, inputs = dataset.family_index, dataset.inputs
    inputs[::7, 1] = np.nan
    inputs[family < 2, 3] = np.nan
    more = [np.eye(3)[np.arange(100) % 3], np.where(family < 3, 2.5, inputs[:, 0] ** 2)]
    return replace(dataset, inputs=np.column_stack([inputs, *more]), columns=tuple("abcdefgh"))


def in_other_units(dataset, target, turn):
    """The target gets the unit of this turn, and a table's columns get the following ones."""

    def converted(values, turn):
        scale, shift = UNITS[turn % len(UNITS)]
        return scale * (values + shift * np.nanstd(values))

    # Anisotropy is a ratio of stiffnesses, so those share a scale and keep their true zero.
    targets = {name: UNITS[turn][0] * values for name, values in dataset.targets.items()}
    targets[target] = converted(dataset.targets[target], turn)
    inputs = dataset.inputs
    if not dataset.kind.is_picture:
        inputs = np.array([converted(x, turn + i) for i, x in enumerate(inputs.T, 1)]).T.copy()
    return replace(dataset, name=f"{dataset.name}{turn}", inputs=inputs, targets=targets)


def predictions(dataset, target, model, preprocessing, seed=0):
    """From the first two families, in standard deviations of the target."""
    pool, labels = make_pool(dataset).pool, dataset.targets[target]
    rows = np.flatnonzero(pool.family_index < 2)
    found = train_and_predict(model, seed, pool, prepare(pool, preprocessing), rows, labels)
    return (found - labels.mean()) / labels.std()


@pytest.fixture(scope="module")
def cases():
    cells = cell_dataset(families=5, rows=18)
    return [
        (awkward_table(), "y"),
        (replace(cells, inputs=cells.inputs[:, ::2, ::2].copy()), "C33"),
    ]


@pytest.mark.parametrize("model", [*BUILT_IN.values(), TREE], ids=lambda model: model.name)
def test_a_unit_moves_predictions_less_than_a_seed_does(cases, model):
    for dataset, target in cases[model.images :]:
        for preprocessing in "raw", "pca8":
            first, second = (predictions(dataset, target, model, preprocessing, s) for s in (0, 1))
            for turn in range(len(UNITS)):
                found = predictions(
                    in_other_units(dataset, target, turn), target, model, preprocessing
                )
                allowed = max(1e-4, 1.5 * np.abs(second - first).mean())
                assert np.abs(found - first).mean() < allowed, (dataset.name, preprocessing, turn)


def test_every_score_and_criterion_ranks_subsets_alike(cases, inline):
    @mx.criterion(version=1)
    def highest_mean(pool, train):
        return -max(pool.pilot_targets[family].mean() for family in train)

    @mx.criterion(version=1)
    def fourth_moment(pool, train):
        return np.array([labels.var() ** 2 for labels in pool.pilot_targets])

    def rankings(dataset, target):
        study = mx.Study(saved(dataset), [target], ["ridge"])
        mx.run(study, progress=False)
        for score in SCORES:
            read = read_study(study, score)
            for name in read.criteria:
                table = subsets_table(read, read.settings[0], name)
                yield (score, name), table.cost.to_numpy()
            yield score, table.score.to_numpy()

    for dataset, target in cases:
        wanted = dict(rankings(dataset, target))
        assert len(wanted) > 14 * len(SCORES)
        for turn in range(len(UNITS)):
            for name, found in rankings(in_other_units(dataset, target, turn), target):
                tied = np.ptp(found) == np.ptp(wanted[name]) == 0
                assert tied or spearman(found, wanted[name]) > 0.97, (dataset.name, name, turn)


@pytest.mark.parametrize("name", [name for name in BUILT_IN if name != "cnn"])
def test_round_off_in_a_column_is_not_information(name):
    clean = table_dataset()
    clean.inputs[clean.family_index < 6, 3] = 0
    noise = 1e-16 * np.random.RandomState(0).randn(*clean.inputs.shape) * (clean.inputs == 0)
    noisy = replace(clean, inputs=clean.inputs + noise)
    found, wanted = (predictions(each, "y", BUILT_IN[name], "raw") for each in (noisy, clean))
    assert found == pytest.approx(wanted)
    series = Series("", "y", name, "", "raw", 0)
    assert is_outdated(make_pool(noisy), series)
    assert is_outdated(make_pool(clean), series) == (name == "mlp")


def test_one_huge_value_does_not_turn_its_column_into_round_off():
    clean = table_dataset()
    stray = replace(clean, inputs=clean.inputs.copy())
    stray.inputs[-1, 1] = 1e30
    found, wanted = (predictions(each, "y", BUILT_IN["ridge"], "raw") for each in (stray, clean))
    assert found[:-1] == pytest.approx(wanted[:-1])


@pytest.mark.parametrize(
    ("scale", "shift", "outdated"),
    [
        (1, 0, []),
        (1e5, 3, []),
        (1e-12, 0, ["forest", "tree"]),
        (1, 1e9, ["forest", "tree"]),
        (1e11, 0, ["tree"]),
    ],
)
def test_only_the_series_that_a_unit_spoilt_are_outdated(scale, shift, outdated):
    dataset = table_dataset()
    labels = scale * (np.exp(dataset.targets["y"] / 3) + shift)
    inputs = np.column_stack([dataset.inputs, dataset.family_index < 4])
    labelled = make_pool(replace(dataset, inputs=inputs, targets={"y": labels}))
    series = [Series(labelled.id, "y", model, "", "raw", 0) for model in (*BUILT_IN, "tree")]
    assert [each.model for each in series if is_outdated(labelled, each)] == outdated
    origin, unit = working_unit(labels)
    assert ((origin, unit) != (0, 1)) == bool(outdated)
    assert (labels > origin).all()
