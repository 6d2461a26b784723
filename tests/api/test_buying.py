"""Advice by rehearsal, what a sum of money buys, and what error to expect."""

from itertools import chain, combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import metaxfam_core as mx
from metaxfam_core.analysis.advice import buying
from metaxfam_core.analysis.advice.forecast import NEW_FAMILY, prediction_range
from metaxfam_core.api import advice, picks
from metaxfam_core.api.asking import Asked
from metaxfam_core.api.results import read
from metaxfam_core.api.studies import fit_now
from metaxfam_core.figures.advice import against_spread
from metaxfam_core.figures.labels import with_shown_names
from metaxfam_core.study.plan import make_plan
from tests.support import metaxfam, saved, table_dataset

pytestmark = pytest.mark.usefixtures("quick")
DATA, OWNED = table_dataset(families=10), ["f0", "f1", "f2"]
TABLE = pd.DataFrame(DATA.inputs, columns=list("abcd")).assign(
    site=np.array(DATA.families)[DATA.family_index], y=DATA.targets["y"]
)
PRICES = {f"f{n}": price for n, price in zip(range(3, 10), [5, 2, 9, 4, 3, 7, 1], strict=True)}
RIDGE = {"models": "ridge", "progress": False}


def labelled(where, table=TABLE, **options):
    mx.import_data(table.assign(y=table.y.where(where)), "sites", "site", "y", **options)
    return "sites"


def owning(names=OWNED):
    return labelled(TABLE.site.isin(names))


def test_advice_is_in_the_order_of_the_criterion():
    study = mx.Study(saved(DATA), ["y"], ["ridge"], criteria=["rehearsal"])
    table = mx.recommend("toy", "y", 2, top=45, **RIDGE)
    assert set(table.basis) == {"rehearsal"}
    assert mx.run(study, progress=False)["cached"] == 45
    expected = mx.results(study, "costs").sort_values("cost")
    assert table.families.tolist() == expected.families.tolist()
    assert table.cost.tolist() == pytest.approx(expected.cost.tolist())


def test_there_is_a_first_estimate_before_any_fit():
    begun = advice.advising(Asked(mx.Study(saved(DATA), ["y"], ["ridge"], budgets=[3])))
    table, missing = advice.advice_so_far(begun)
    assert set(table.basis) == {"pilot_probe"}
    assert "first estimate" in table.attrs["notes"][0]
    fit_now(begun.question.plan, missing)
    table, missing = advice.advice_so_far(begun)
    assert not any(missing)
    assert table.equals(mx.recommend("toy", "y", 3, **RIDGE))


def test_with_a_few_labels_in_each_family_it_rehearses_on_all_their_rows():
    few = mx.recommend(labelled(TABLE.index % 30 < 10), "y", 2, score="mean_r2", **RIDGE)
    assert "trained on the labels" in few.attrs["notes"][0]
    mx.run(study := mx.Study(saved(DATA), ["y"], ["ridge"]), progress=False)
    real = mx.results(study, "scores", "mean_r2").sort_values("score", ascending=False)
    assert few.families[0] in real.families[:5].tolist()


@pytest.mark.parametrize("is_noise", [False, True])
def test_advice_on_noise_says_that_there_may_be_nothing_to_learn(is_noise):
    y = np.random.default_rng(0).normal(size=len(TABLE)) if is_noise else TABLE.y
    name = labelled(np.isfinite(y), TABLE.assign(y=y))
    guessed = mx.recommend(name, "y", 2, **RIDGE)
    mx.compare(name, "y", guessed.families[0], "ridge")
    fitted = mx.recommend(name, "y", 2, **RIDGE)
    for table, basis in ((guessed, "nearest neighbours"), (fitted, "real fits")):
        assert basis in table.attrs["notes"][-1]
        assert ("nothing to learn" in table.attrs["notes"][-1]) == is_noise


def test_a_model_that_fails_in_rehearsal_is_named():
    @mx.model()
    def broken(seed):
        raise ValueError("no licence")

    with pytest.raises(mx.UserError, match=r"The model broken failed.*no licence"):
        mx.recommend(saved(table_dataset(families=4)), "y", 2, models="broken", progress=False)


def test_the_next_family_after_all_that_are_labelled():
    name = owning()
    table = mx.recommend(name, "y", 4, require=OWNED, **RIDGE)
    assert len(table) == 7
    assert all(set(OWNED) < set(each) for each in table.families)
    bought = mx.recommend(name, "y", prices=dict.fromkeys(PRICES, 1), spend=1, **RIDGE)
    assert [OWNED + each for each in bought.families] == table.families.tolist()


def test_with_no_labels_costs_differ_or_the_tie_is_named():
    table = mx.recommend(owning([]), "y", 1)
    assert table.cost.is_unique
    assert "too few labels for a teacher" in table.attrs["notes"][0]
    mx.criterion(sees="inputs")(lambda pool, train: 1.0)
    tied = mx.recommend("sites", "y", 1, criterion="<lambda>")
    assert "The first 10 have the same cost" in " ".join(tied.attrs["notes"])


def test_a_column_of_estimates_needs_no_label():
    name = labelled(TABLE.index < 0, TABLE.assign(rough=TABLE.y))
    table = mx.recommend(name, "y", 2, stand_in="rough", score="mean_r2", **RIDGE)
    mx.run(study := mx.Study(saved(DATA), ["y"], ["ridge"]), progress=False)
    real = mx.results(study, "scores", "mean_r2").sort_values("score", ascending=False)
    assert table.families[0] in real.families[:3].tolist()
    with pytest.raises(mx.UserError, match="either --stand-in or labels"):
        mx.recommend(name, "y", 2, criterion="rehearsal")


@pytest.mark.parametrize("spend", [1, 6, 13.5, 31])
def test_purchases_are_all_those_that_leave_nothing_more_to_buy(spend):
    asked = {"prices": PRICES, "spend": spend, "top": 200, "criterion": "nearest_neighbor"}
    table = mx.recommend(owning(), "y", **asked)
    every = chain(*(combinations(PRICES, size) for size in range(1, 8)))
    left = {each: spend - sum(map(PRICES.get, each)) for each in every}
    full = [s for s in left if 0 <= left[s] < min([PRICES[f] for f in PRICES.keys() - s] or [99])]
    assert sorted(map(tuple, table.families)) == sorted(full)
    assert table.price.tolist() == [sum(map(PRICES.get, each)) for each in table.families]

    inputs = StandardScaler().fit_transform(DATA.inputs)
    apart = cdist(inputs, inputs[TABLE.site.isin(OWNED + table.families[0])]).min(axis=1)
    assert table.cost[0] == pytest.approx(apart[~TABLE.site.isin(OWNED)].mean(), abs=1e-5)
    assert table.cost.is_monotonic_increasing


def test_a_short_search_comes_close_and_says_so(monkeypatch):
    asked = {"prices": PRICES, "spend": 15, "criterion": "nearest_neighbor"}
    every = mx.recommend(owning(), "y", top=200, **asked)
    monkeypatch.setattr(buying, "_WORK", 0)
    short = mx.recommend("sites", "y", **asked)
    assert "partial" in " ".join(short.attrs["notes"])
    assert short.cost[0] <= every.cost.quantile(0.2)


def test_required_excluded_unpriced_and_owned_families():
    prices = {"f0": 50, "f3": 0.1, "f4": 0.2, "f5": 0.2, "f6": 0}
    table = mx.recommend(owning(), "y", None, "f3", "f5", prices=prices, spend=0.3, **RIDGE)
    assert table.families.tolist() == [["f3", "f4", "f6"]]
    assert "no price counts for 'f0'" in table.attrs["notes"][-1]


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        ("f3,4\nf44,2", {}, "line 3: Unknown family 'f44'"),
        ("f3,4\nf4,-2", {}, "line 3: a price cannot be -2"),
        ("f3,4\nf4,", {}, "line 3: f4 has no price"),
        ("f3,4\nf4,dear\nf5,1", {}, "line 3.*dear"),
        ("f3,4\nF3,5", {}, "line 3: an earlier line gives f3 another price"),
        ("f3,40\nf4,20", {}, "10 buys no family. The cheapest costs 20"),
        ("f0,1\nf1,1", {}, "is left to buy"),
        ("f3,4\nf4,2", {"spend": np.nan}, "cannot be nan"),
        ("f3,4\nf4,2", {"budget": 2}, "take no --budget"),
        ("f3,40\nf4,2", {"require": "f3"}, "required families cost 40"),
        ("f3,4\nf4,2", {"require": "f5"}, "neither labels nor a price"),
    ],
)
def test_a_mistake_in_buying_is_named(lines, options, message, tmp_path):
    (path := tmp_path / "prices.csv").write_text(f"family,price\n{lines}\n")
    with pytest.raises(mx.UserError, match=message):
        mx.recommend(owning(), "y", **{"prices": path, "spend": 10} | options)


def test_the_commands_buy_from_a_spreadsheets_file_and_forecast(tmp_path):
    (path := tmp_path / "prices.csv").write_text(
        "Quotes\n\nFamily;Price\nF3;1.200,50 €\nf4;900,5 €\n"
    )
    common = owning(), "--target", "y", "--model", "ridge", "--format", "csv"
    done = metaxfam("recommend", *common, "--prices", path, "--spend", 2101)
    assert done.stdout.splitlines()[1].startswith("1,f3 + f4,2101.0,")
    assert "First estimate: f3 + f4" in done.stderr
    assert metaxfam("forecast", *common).stdout.startswith("family,error,low,high,baseline")


def test_the_forecast_follows_from_leaving_each_family_out():
    table = mx.forecast(name := owning(), "y", model="ridge", progress=False).set_index("family")
    assert sorted(table.index) == [NEW_FAMILY, *PRICES]
    scored = make_plan(mx.Study(name)).labelled
    is_scored = TABLE.index.isin(scored.places[scored.scored_rows])
    inputs, logs, guesses, apart = StandardScaler().fit_transform(DATA.inputs), [], [], []
    for left in OWNED:
        seen, own = TABLE.site.isin(OWNED) & (TABLE.site != left), TABLE.site == left
        rows = own & is_scored
        peer = make_pipeline(StandardScaler(), Ridge()).fit(DATA.inputs[seen], TABLE.y[seen])
        logs.append(np.log(np.mean((peer.predict(DATA.inputs[rows]) - TABLE.y[rows]) ** 2)) / 2)
        guesses.append(np.mean((TABLE.y[seen].mean() - TABLE.y[rows]) ** 2) ** 0.5)
        apart.append(cdist(inputs[own], inputs[seen]).min(axis=1).mean())

    def expected(logs):
        spread = np.std(logs, ddof=1) * np.sqrt(4 / 3)
        return np.exp([np.mean(logs), *stats.t.interval(0.8, 2, np.mean(logs), spread)])

    assert table.loc[NEW_FAMILY].tolist() == pytest.approx([*expected(logs), stats.gmean(guesses)])
    far = cdist(inputs[TABLE.site == "f7"], inputs[TABLE.site.isin(OWNED)]).min(axis=1).mean()
    moved = expected(logs + np.log(far / np.array(apart)) / 2)
    assert table.loc["f7"][:3].tolist() == pytest.approx(moved, rel=1e-4)


@pytest.mark.parametrize("count", [3, 6, 12])
def test_the_range_holds_four_new_values_in_five(count):
    draws = np.random.default_rng(count).normal(size=(2000, count + 1))
    ranges = np.array([prediction_range(each[1:]) for each in draws])
    is_inside = (ranges[:, 1] < draws[:, 0]) & (draws[:, 0] < ranges[:, 2])
    assert is_inside.mean() == pytest.approx(0.8, abs=0.03)


def test_an_error_rate_stays_within_its_bounds_and_too_few_families_are_refused():
    name = labelled(TABLE.site.isin(OWNED), TABLE.assign(y=np.where(TABLE.y > 0, "up", "down")))
    table = mx.forecast(name, "y", progress=False)
    assert ((table.low > 0) & (table.low <= table.error) & (table.high <= 1)).all()
    with pytest.raises(mx.UserError, match="3 or more families, not 2"):
        mx.forecast(name, "y", OWNED[:2])


def test_comparing_all_labelled_families_points_to_the_forecast():
    with pytest.raises(mx.UserError, match="metaxfam forecast"):
        mx.compare(owning(), "y", OWNED)


def test_the_curve_and_single_changes_hold_a_required_family():
    study = mx.Study(saved(DATA), ["y"], ["ridge"], budgets=[2])
    results, rules = read(study), ((7,), ())
    asked = results, results.settings[0], *rules, picks.curve_search(results, "y", *rules).result()
    fit_now(results.plan, picks.budget_curve(*asked)[1])
    curve = picks.budget_curve(*asked)[0]
    assert all("f7" in each for each in curve.families[curve.choice != "spread"])
    for spread, words in ((0, "does better"), (99, "No spread did")):
        changed = curve.assign(rmse=curve.rmse.mask(curve.choice == "spread", spread))
        assert words in against_spread(changed, results.score.kind.error)

    question = (begun := advice.advising(Asked(study, require=["f7"]))).question
    for names in (["f0", "f1"], ["f0", "f7"]):
        changes = begun, names, advice.changes_to(question, names).result()
        fit_now(question.plan, advice.best_changes(*changes)[1])
        added, swapped = advice.best_changes(*changes)[0]
        assert "f7" in added
        assert "f7" in swapped or (not swapped and "f7" in names)


def test_no_swap_is_offered_that_is_known_to_be_worse():
    mx.run(study := mx.Study(saved(DATA), ["y"], ["ridge"], budgets=[2]), progress=False)
    real = mx.results(study, "scores").sort_values("score", ascending=False).families.tolist()
    begun = advice.advising(Asked(study, criterion="random"))
    swaps = [
        advice.best_changes(begun, names, advice.changes_to(begun.question, names).result())[0][1]
        for names in real
    ]
    assert any(swaps)
    assert all(real.index(new) < place for place, new in enumerate(swaps) if new)


def test_more_rows_than_the_recommended_families_hold_gives_them_all():
    table = mx.recommend(owning([]), "y", 1, labels=60)
    assert len(table) == 30
    assert "only 30 of the 60 rows" in table.attrs["notes"][0]


def test_a_download_has_the_names_that_the_page_shows():
    plan, table = make_plan(mx.Study("metaxfam-d")), pd.DataFrame({"families": [["circle_rich"]]})
    assert with_shown_names(table, plan.family_label).shown_as[0] == "varied ellipse"
    assert with_shown_names(table, str) is table


@pytest.mark.parametrize("target", [TABLE.y, pd.qcut(TABLE.y, 3, ["low", "mid", "high"])])
def test_unlabelled_families_take_part_only_when_asked_for(target):
    owned = [*OWNED, "f3", "f4", "f5"]
    name = labelled(TABLE.site.isin(owned), TABLE.assign(y=target))

    def offered(**options):
        return set(chain(*mx.recommend(name, "y", 2, top=45, **RIDGE, **options).families))

    assert offered() == offered(criterion="rehearsal") == set(owned)
    assert offered(criterion="mmd") == set(DATA.families)
    mx.run(mx.Study(name, ["y"], ["ridge"]), progress=False)
    assert mx.recommend(name, "y", 2, **RIDGE).basis[0] == "real scores"
