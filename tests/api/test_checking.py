"""A table of results, judged with no dataset."""

import json
from dataclasses import replace
from itertools import combinations, permutations, product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

import metaxfam_core as mx
from metaxfam_core.api import checking
from metaxfam_core.cli import main
from metaxfam_core.study.spec import read_study
from tests.support import results_table

ROLES = {"source": "source", "unseen": "target", "score": "accuracy", "model": "backbone"}
CRITERIA = ["closeness", "coin", "difficulty"]


def check(rows, criterion=CRITERIA, **options):
    found = mx.check(rows, criterion=criterion, **ROLES | options)
    return found.set_index("criterion") if "criterion" in found else found


def test_a_real_criterion_holds_and_one_that_knows_only_difficulty_is_pointed_out(home):
    found = check(table := results_table())
    assert found.verdict.to_dict() == dict.fromkeys(CRITERIA, "unproven") | {"closeness": "holds"}
    within = table.groupby(["target", "backbone"]).apply(
        lambda g: g.closeness.corr(g.accuracy, "spearman")
    )
    assert found.rho.closeness == pytest.approx(within.mean())
    assert found.rho_all_rows.difficulty == pytest.approx(
        spearmanr(table.difficulty, table.accuracy).statistic
    )
    [trap] = [note for note in found.attrs["notes"] if "targets' difficulty" in note]
    assert "'difficulty' at 0.9" in trap and "closeness" not in trap
    assert "What could settle it" in found.reason.coin
    assert not home.exists()


@pytest.mark.parametrize(("families", "budget"), [(4, 1), (4, 2), (5, 1), (5, 2)])
def test_p_is_the_share_of_relabellings_that_do_as_well(families, budget):
    random, subsets = np.random.default_rng(budget), list(combinations(range(families), budget))
    cases = [(s, f) for s, f in product(subsets, range(families)) if f not in s]
    costs = dict(zip(cases, random.normal(size=len(cases)), strict=True))
    errors = np.array([list(costs.values())] * 2) + 2 * random.normal(size=(2, len(cases)))

    def rho(names):
        moved = np.array([costs[tuple(sorted(names[m] for m in s)), names[f]] for s, f in cases])
        own = np.arange(families)[:, None] == [f for _, f in cases]
        return np.mean(
            [spearmanr(moved[each], e[each]).statistic for each, e in product(own, errors)]
        )

    rhos = np.array(list(map(rho, permutations(range(families)))))
    rows = [
        (" + ".join(f"f{m}" for m in s), f"f{f}", model, -errors[model, at], -costs[s, f])
        for model, (at, (s, f)) in product((0, 1), enumerate(cases))
    ]
    found = check(
        pd.DataFrame(rows, columns=["source", "target", "backbone", "accuracy", "c"]), "c"
    )
    assert (found.rho.c, found.p.c) == pytest.approx((rhos[0], np.mean(rhos >= rhos[0] - 1e-9)))
    assert found.chance_high.c == pytest.approx(np.sort(rhos)[-1 - len(rhos) // 20], abs=1e-6)


def test_sources_that_are_never_targets_are_permuted_alike_for_every_target():
    """The criterion ranks five networks perfectly, but twenty targets only say so once."""
    rows = [
        (f"net {n}+aug", f"t{t}", m, n + t, n) for n, t, m in product(range(5), range(20), "ab")
    ]
    found = check(
        pd.DataFrame(rows, columns=["source", "target", "backbone", "accuracy", "c"]), "c"
    )
    assert (found.rho.c, found.p.c) == pytest.approx((1, 1 / 120))


@pytest.mark.parametrize("name", ["metaxfam-d-pairs", "shifted-digits-pairs"])
def test_a_studys_transfer_table_gives_its_own_verdicts(name, tmp_path):
    study = replace(read_study(name), criteria=("mmd", "pilot_probe", "random"))
    (tmp_path / "study.toml").write_text(study.to_toml())
    main(
        [
            "results",
            str(tmp_path / "study.toml"),
            "--table",
            "transfer",
            "-o",
            str(path := tmp_path / "t.csv"),
        ]
    )
    costs, roles = [f"cost_{each}" for each in study.criteria], ("model", "target", "preprocessing")
    found = mx.check(
        path, "families", "unseen", "score", costs, lower_is_better=costs, **{r: r for r in roles}
    )
    own = mx.results(study, "verdicts", "each_family")
    assert found.criterion.str.removeprefix("cost_").tolist() == own.criterion.tolist()
    same = ["verdict", "rho", "low", "high", "p", "chance_high", "hit_rate"]
    pd.testing.assert_frame_equal(found[same], own[same], atol=1e-3)


def test_the_order_of_rows_and_the_way_of_saving_change_nothing(tmp_path):
    table = results_table(families=9)
    rough = table.sample(frac=1, random_state=0).rename(columns=str.upper)
    rough.loc[::3, "SOURCE"] = rough.SOURCE.str.upper()
    lines = rough.to_csv(index=False, sep=";", decimal=",").splitlines()
    (tmp_path / "t.csv").write_text("\n".join(["Table 3", "", *lines[:9], "", *lines[9:]]))
    pd.testing.assert_frame_equal(check(tmp_path / "t.csv").rename(str.lower), check(table))


def test_it_says_how_it_read_each_direction_and_what_is_missing():
    table = results_table()
    turned = check(
        table.assign(accuracy=100 - table.accuracy), lower_is_better=["accuracy", "coin"]
    )
    assert turned.rho.to_dict() == pytest.approx(
        (check(table).rho * pd.Series({"coin": -1}).reindex(CRITERIA, fill_value=1)).to_dict()
    )
    assert "lower as better for 'accuracy' and 'coin'" in turned.attrs["notes"][0]
    backwards = check(table, lower_is_better="closeness")
    assert (
        backwards.verdict.closeness == "misleads"
        and "wrong direction" in backwards.attrs["notes"][-1]
    )

    table.loc[3, "closeness"] = np.nan
    diagonal = table[:1].assign(target=table.source[0])
    notes = " ".join(check(pd.concat([table[:-2], diagonal], ignore_index=True)).attrs["notes"])
    for part in ("missing in 1 of 58 rows", "2 combinations", "1 row whose target is part of"):
        assert part in notes


def test_one_model_class_cannot_hold():
    found = check(results_table().query("backbone == 'convnet'"), model=None)
    assert found.verdict.closeness == "unproven" and found.p.closeness < 0.05
    assert any(note.startswith("Only one model class") for note in found.attrs["notes"])


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: pd.concat([t, t[4:5]]), {}, r"line 62: .* repeat t.csv, line 6"),
        (lambda t: t, {"model": None}, r"line 3: .*'backbone', which may belong in --model"),
        (
            lambda t: t.astype(str).assign(coin=["1"] * 9 + ["high"] + ["2"] * 50),
            {},
            "line 11: 'high'",
        ),
        (
            lambda t: t.assign(target=t.target.mask(t.index == 2)),
            {},
            "line 4: column 'target' is empty",
        ),
        (lambda t: t.assign(accuracy=np.inf), {}, "line 2: 'accuracy' is infinite"),
        (lambda t: t.assign(coin=None), {}, "no value in column 'coin'"),
        (lambda t: t, {"score": "acuracy"}, "Did you mean 'accuracy'"),
        (lambda t: t, {"score": "coin"}, "two roles"),
        (lambda t: t, {"lower_is_better": "source"}, "neither the score nor a criterion"),
        (lambda t: t, {"table": "ceilings"}, "Unknown table"),
    ],
)
def test_a_table_that_cannot_be_judged_is_refused_by_line(
    tmp_path, monkeypatch, change, options, message
):
    monkeypatch.chdir(tmp_path)
    change(results_table()).to_csv("t.csv", index=False)
    with pytest.raises(mx.UserError, match=message):
        check("t.csv", **options)


def test_small_datasets_prove_together_what_none_does_alone():
    tables = [results_table(4, seed, noise=1.5).assign(benchmark=f"b{seed}") for seed in range(4)]
    each = check(pd.concat(tables), dataset="benchmark").loc["closeness"]
    overall = check(pd.concat(tables), dataset="benchmark", table="overall")
    assert each.p.min() >= 1 / 24 > 0.01 > overall.p.closeness
    assert overall.verdict.closeness == "holds" != overall.verdict.coin
    assert overall.filter(like="rho_b").loc["closeness"].tolist() == each.rho.tolist()
    assert overall.rho.closeness == pytest.approx(each.rho.mean())
    for name in ("verdicts", "overall", "comparisons"):
        table = mx.check(tables[0], criterion=CRITERIA, dataset="benchmark", table=name, **ROLES)
        assert "b0" in mx.format_table(table, "latex")


def test_it_says_when_the_dataset_changes_the_answer():
    good, other = (results_table(10, seed).assign(benchmark=f"b{seed}") for seed in (0, 1))
    both = pd.concat([good, other.assign(closeness=other.coin)])
    found = check(both, dataset="benchmark", table="overall")
    assert (found.verdict.closeness, found.changes_with.closeness) == ("depends", ["dataset"])
    assert "The dataset changes the answer for closeness." in found.attrs["notes"]


def test_the_command_prints_every_table(tmp_path, capsys):
    results_table().to_csv(path := tmp_path / "t.csv", index=False)
    roles = [part for role, column in ROLES.items() for part in (f"--{role}", column)]

    def printed(*options):
        main(["check", str(path), *roles, "--criterion", *CRITERIA, "--format", "json", *options])
        return pd.DataFrame(json.loads(capsys.readouterr().out))

    lengths = {name: len(printed("--table", name)) for name in checking._TABLES}
    assert lengths == dict.fromkeys(lengths, 3) | {
        "criteria": 6,
        "each_family": 36,
        "agreement": 1,
        "transfer": 60,
    }
    assert printed("--against", "coin").outcome.tolist() == ["loses", "ties"]
    assert 0.5 < printed("--correlation", "kendall").rho[0] < printed().rho[0]
