import codecs

import pytest

from metaxfam_core import UserError, run
from metaxfam_core.study.plan import make_plan
from metaxfam_core.study.spec import Study, built_in_studies, read_study, study_from_mapping
from tests.support import saved, table_dataset

TEXT = '# Größe – für später\ndataset = "toy"\nfamilies = ["café", "NA"]\nbudgets = [2, 3]\n'


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"dataset": "toys"}, "Did you mean 'toy'"),
        ({"targets": ["w"]}, "Allowed: y, z"),
        ({"models": ["rigde"]}, "Did you mean 'ridge'"),
        ({"models": ["cnn"]}, "Allowed: forest, ridge"),
        ({"preprocessing": ["two_point"]}, "Allowed: raw, pca"),
        ({"families": ["f0", "g"]}, "Allowed: f0, f1"),
        ({"families": ["f0", "f1"]}, "at least 3 families"),
        ({"budgets": [9]}, "Allowed: 1 to 8"),
        ({"budgets": [0]}, "Allowed: 1 to 8"),
        ({"budgets": [2.5]}, "whole numbers"),
        ({"seeds": [-1]}, "Allowed: 0 to"),
        ({"seeds": []}, "at least one seed"),
        ({"max_subsets": None}, "whole numbers"),
        ({"pilot_size": True}, "whole numbers"),
        ({"max_subsets": 1, "test_families": ["f8"]}, "Raise max_subsets"),
        ({"budget": 2}, "Did you mean 'budgets'"),
    ],
)
def test_a_mistake_gets_one_line(mistake, message):
    content = {"dataset": saved(table_dataset())} | mistake
    with pytest.raises(UserError, match=message) as caught:
        make_plan(study_from_mapping(content))
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("grid", "size"),
    [
        ({"budgets": 5, "max_subsets": 10**15}, "5,461,512 fits"),
        ({"budgets": 5, "max_subsets": 50_000, "seeds": range(21)}, "1,050,000 fits"),
    ],
)
def test_a_plan_past_the_limits_is_refused_with_its_size(grid, size, monkeypatch):
    monkeypatch.delattr("metaxfam_core.study.subsets.first_subsets")  # Nothing may be drawn.
    study = Study(saved(table_dataset(families=60, rows=9)), models="ridge", **grid)
    with pytest.raises(UserError, match=f"{size}.*Allowed: 1,000,000 fits and 50,000 subsets"):
        make_plan(study)


def test_later_seeds_repeat_a_prefix():
    study = Study(saved(table_dataset()), models="ridge", seeds=(4, 1), repeat_subsets=5)
    first, second = make_plan(study).fits
    assert (first.series.seed, len(first.rows)) == (4, 36)
    assert second.rows == first.rows[:5]


@pytest.mark.parametrize("workers", [0, -1, 10_000])
def test_an_impossible_number_of_workers_is_refused(workers):
    with pytest.raises(UserError, match="Allowed: 1 to 512"):
        run(Study(saved(table_dataset())), workers=workers)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
        (b"", "cp1252"),
    ],
)
def test_a_study_file_reads_the_same_however_it_was_saved(tmp_path, mark, encoding, newline):
    path = tmp_path / "study.toml"
    path.write_bytes(mark + TEXT.replace("\n", newline).encode(encoding))
    assert read_study(path) == Study("toy", families=("café", "NA"), budgets=(2, 3))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "must name its dataset"),
        (b"dataset = toy", "not a valid TOML file.*line 1"),
        ("dataset = “toy”".encode(), "not a valid TOML file.*line 1"),
        (b'dataset = "toy"\nModels = ["ridge"]', "Did you mean 'models'"),
        (b'dataset = "toy"\nbudgets = "2, 4"', "whole numbers"),
        (b'dataset = ["toy"]', "a dataset's name"),
        (bytes(range(256)), "is not UTF-8"),
        pytest.param(b"#" * 1_000_001, "over 1 MB", id="huge"),
    ],
)
def test_a_bad_study_file_is_explained(tmp_path, content, message):
    (tmp_path / "study.toml").write_bytes(content)
    with pytest.raises(UserError, match=message):
        read_study(tmp_path / "study.toml")


def test_a_study_survives_its_own_file_and_finds_plugins_beside_it(tmp_path):
    path = tmp_path / "study.toml"
    path.write_text('dataset = "toy"\nmodels = "ridge"\nplugins = ["mine.py"]')
    study = read_study(path)
    assert (study.models, study.plugins) == (("ridge",), (str(tmp_path.resolve() / "mine.py"),))
    path.write_text(study.to_toml())
    assert read_study(path) == study


@pytest.mark.parametrize("name", built_in_studies())
def test_built_in_studies_can_be_planned(name):
    assert all(planned.rows for planned in make_plan(read_study(name)).fits)
