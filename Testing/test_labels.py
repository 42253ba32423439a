"""Classes as people write them."""

import pytest

from GliomaGraderLib import evaluate, grade, train
from GliomaGraderLib.cli import main
from GliomaGraderLib.reporting import wording
from GliomaGraderLib.training.labels import in_order, read_labels
from Testing.helpers import synthetic_cohort


@pytest.mark.parametrize(
    ("column", "cells", "classes"),
    [
        ("x", "WHO IV|grade 2|4.0|G3|i|Ⅱ|CNS WHO grade 4|GG-III", "4|2|4|3|1|2|4|3"),
        ("grade", "I-II|1/2|Grade 1 or 2|III|IV", "1-2|1-2|1-2|3|4"),
        ("grade", "2–3|4", "2-3|4"),
        ("grade", "1-2|1-2|2|3", "1-2|1-2|1-2|3"),
        ("grade", "2|2|3|2-3|4", "2|2|3||4"),
        ("who", "IV|GBM|Glioblastoma, IDH-wildtype|3.0|2", "4|4|4|3|2"),
        ("grade", "2|3|4|4|23|metastasis|NOS|pending|3?", "2|3|4|4|||||"),
        ("label", "2|3|4", "2|3|4"),
        ("grade", "0|1|1.0", "grade=0|grade=1|grade=1"),
        ("y", "-1|1", "y=-1|y=1"),
        ("mgmt", "1|2", "mgmt=1|mgmt=2"),
        ("cluster", "1|2|3|4", "cluster=1|cluster=2|cluster=3|cluster=4"),
        ("group", "HGG|HGG|high|GBM|LGG|Low grade|3", "HGG|HGG|HGG|HGG|LGG|LGG|"),
        ("idh", "wt|Wild-type|IDH1 R132H|mutant|IDH NOS|not done", "wt|wt|IDH1 R132H|IDH1 R132H||"),
        ("type", "Astrocytoma|astrocytoma|GBM|glioblastoma", "Astrocytoma|Astrocytoma|GBM|GBM"),
        ("codel", "Yes|y|no|N|n.d.", "Yes|Yes|no|no|"),
    ],
)
def test_each_cell_gets_its_class_or_none(column, cells, classes):
    found = read_labels(cells.split("|"), column)
    assert [found.class_of.get(cell, "") for cell in cells.split("|")] == classes.split("|")
    assert found.class_of.keys() ^ found.why_not.keys() == set(cells.split("|"))


@pytest.mark.parametrize(
    "classes", [["1-2", "3", "4"], ["LGG", "HGG"], ["wt", "IDH-mutant"], ["y=-1", "y=2", "y=10"]]
)
def test_the_mildest_class_comes_first(classes):
    assert in_order(classes[::-1]) == classes


def table(path, column, labels):
    """The further down, the more of the tumour enhances."""
    rows = [f"p{n},{label},50,{3 * n}" for n, label in enumerate(labels)]
    path.write_text("\n".join([f"id,{column},whole_ml,enhancing_ml", *rows]))
    return path


def test_the_classes_and_who_is_left_out_are_shown_before_a_refusal(tmp_path, capsys):
    sheet = table(tmp_path / "t.csv", "grade", ["II", "2", "pending", "", "IV", "GBM", "4"])
    out = str(tmp_path / "model")
    assert (
        main(["train", str(sheet), "--recipe", "volumes", "--target", "grade", "--out", out]) == 2
    )
    said = capsys.readouterr()
    assert "Left out id p2. Its grade 'pending' is no finding.\nLeft out id p3." in said.out
    assert "2 (2 patients, written 'II', '2'), 4 (3 patients, written 'IV', 'GBM', '4')" in said.out
    assert said.err.startswith("Too few patients: the class '2'")


def test_a_coded_target_is_never_called_a_who_grade(phantom, tmp_path):
    sheet = table(tmp_path / "t.csv", "mgmt", [0] * 4 + [1] * 4)
    train(sheet, recipe="volumes", target="mgmt", out=tmp_path / "model")
    assert wording.headline(grade(**phantom, model=tmp_path / "model")).startswith("mgmt=1 is most")
    renamed = table(tmp_path / "u.csv", "methylated", [0] * 4 + [1] * 4)
    found = evaluate(renamed, target="methylated", model=tmp_path / "model", out=tmp_path / "out")
    assert found["confusion"] == [[4, 0], [0, 4]]


def test_a_span_of_grades_is_one_ordered_class(tmp_path):
    sheet = table(tmp_path / "t.csv", "grade", ["I-II"] * 4 + ["III"] * 4 + ["IV"] * 4)
    found = train(sheet, recipe="volumes", target="grade", out=tmp_path / "model")
    assert (found["classes"], found["kappa_weights"]) == (["1-2", "3", "4"], "quadratic")
    finer = table(tmp_path / "u.csv", "grade", [1, 1, 2, 2] + [3] * 4 + [4] * 4)
    found = evaluate(finer, target="grade", model=tmp_path / "model", out=tmp_path / "out")
    assert list(map(sum, found["confusion"])) == [4, 4, 4]


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["2-3", "II/III", "NOS", "4", "GBM"], ["2-3", "4"]),
        (["LGG", "low", "pending", "HGG", "GBM"], ["low", "high"]),
        (["wt", "wt", "NOS", "mutant", "mut"], ["wildtype", "mutant"]),
    ],
)
def test_the_default_model_answers_a_coarser_question(tmp_path, labels, classes):
    found = evaluate(table(tmp_path / "t.csv", "x", labels), target="x", out=tmp_path / "out")
    assert (found["classes"], list(found["excluded"])) == (classes, ["p2"])
    assert list(map(sum, found["confusion"])) == [2, 2]


@pytest.fixture(scope="module")
def small_cohort(tmp_path_factory):
    return synthetic_cohort(tmp_path_factory.mktemp("cohort"), [2, 4] * 3).parent


@pytest.mark.parametrize(("studies", "patients"), [(range(6), 6), ([0, 1] * 3, 7)])
def test_a_study_under_two_ids_is_learned_from_once(small_cohort, tmp_path, studies, patients):
    rows = [f"{n},{small_cohort / f'{s:03}'},{2 + s % 2 * 2}" for n, s in enumerate(studies)]
    again = f"again,{small_cohort / '001/../000'},2"
    (tmp_path / "cases.csv").write_text("\n".join(["id,folder,grade", *rows, again]))
    found = train(tmp_path / "cases.csv", target="grade", recipe="volumes", out=tmp_path / "model")
    assert found["patients"] == patients
    if patients == 6:
        assert found["excluded"] == {"again": "It has the same images as 0."}
    else:
        assert any("the scores and the model mean nothing" in note for note in found["notes"])
