"""The cohorts here are synthetic, unless a test asks for `data`."""

import csv
import json
import shutil
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
from sklearn import metrics as reference

from GliomaGraderLib import InputError, evaluate, grade, predict, train
from GliomaGraderLib.features.catalogue import feature_set
from GliomaGraderLib.features.feature_set import Sample
from GliomaGraderLib.models.model import Model
from GliomaGraderLib.training import export, labels, metrics, recipes
from GliomaGraderLib.training.fitting import Rows
from GliomaGraderLib.training.validation import LabelledCohort, stratified_folds
from Testing.helpers import ROOT, synthetic_cohort

GRADING = ["gg-cad", "adc-forest", "radiomics-boost", "glszm-linear", "volumes"]
MODELS = ROOT / "GliomaGraderLib/models/weights"
NETWORKS = ROOT / "GliomaGraderLib/networks/weights"


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    return synthetic_cohort(tmp_path_factory.mktemp("cohort"), [1, 2, 3, 4] * 5)


def read(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


@pytest.mark.parametrize("recipe", GRADING)
def test_each_recipe_learns_four_grades_and_is_usable_at_once(sheet, tmp_path, recipe):
    found = train(sheet, recipe=recipe, target="Grade", out=tmp_path)
    assert found["classes"] == ["1", "2", "3", "4"]
    assert found["auc"] > 0.85
    assert found["intervals"]["auc"][0] <= found["auc"] <= found["intervals"]["auc"][1]
    assert all(
        part in (tmp_path / "report.html").read_text("utf-8")
        for part in ("Confusion", "ROC", "Calibration", "Chosen")
    )
    assert {path.suffix for path in tmp_path.iterdir()} == {".json", ".onnx", ".html", ".csv"}
    for row in read(sheet)[:4:3]:
        result = grade(
            sheet.parent / row["id"], model=tmp_path, age=int(row["age"]), sex=row["sex"]
        )
        assert (result.grade["predicted"], result.idh) == (int(row["grade"]), None)
    if recipe == "adc-forest":
        lacking = grade(
            t1c=sheet.parent / "000/t1c.nii.gz",
            mask=sheet.parent / "000/mask.nii.gz",
            model=tmp_path,
        )
        assert lacking.reason == "The model needs an ADC map or a DWI."
    if recipe == "gg-cad":
        assert any(name.startswith("adc_") for name in found["features_chosen"])
        from_table = predict(tmp_path / "features.csv", model=tmp_path)[3]
        assert from_table["p_grade_4"] == pytest.approx(
            result.grade["probabilities"]["4"], abs=1e-4
        )


def noise_cohort(recipe, informative):
    """Sixty patients. Slices of one patient are alike, so a split by slice would leak."""
    rng, truth = np.random.default_rng(1), np.arange(60) % 2
    names = (
        ["age", "log_enhancing"]
        if recipe == "volumes"
        else [f"t1c_hog_{n}" for n in range(16 if recipe == "adc-forest" else 150)]
    )
    slices = 4 if recipe == "adc-forest" else 1
    samples = [
        Sample(
            {
                name: rng.normal(3 * label * (n < informative)) + rng.normal(0, 0.01, slices)
                for n, name in enumerate(names)
            }
        )
        for label in truth
    ]
    return LabelledCohort(feature_set("volumes"), samples, truth, False), names


@pytest.mark.parametrize("recipe", GRADING)
def test_shuffled_labels_give_chance(recipe):
    cohort, names = noise_cohort(recipe, informative=2)
    shuffled = replace(cohort, truth=np.random.default_rng(0).permutation(cohort.truth))
    probabilities = shuffled.held_out(
        {"": recipes.recipe(recipe).fit}, names, stratified_folds(shuffled.truth, 5, 0)
    )[""]
    assert (
        0.28 < metrics.auc(shuffled.truth == 1, probabilities[:, 1]) < 0.72
    )  # three standard errors


@pytest.mark.parametrize("recipe", GRADING)
def test_the_file_predicts_as_its_estimator_and_the_comparisons_fit(recipe):
    cohort, names = noise_cohort(recipe, informative=2)
    tables, chosen = cohort.tables(range(60))[1], recipes.recipe(recipe)
    rows = Rows.of(tables[:40], cohort.truth[:40], names)
    fitted = chosen.fit(rows)
    unseen = Rows.of(tables[40:], cohort.truth[40:], fitted.inputs).values
    graph = export.open_graph(export.to_onnx(fitted, tables[:40]))
    np.testing.assert_allclose(
        graph.run(["probabilities"], {"inputs": unseen})[0],
        fitted.estimator.predict_proba(unseen),
        atol=1e-4,
    )
    for fit in chosen.comparisons(names).values():
        other = fit(rows)
        assert (
            metrics.auc(
                cohort.truth[40:] == 1, np.array([other.probabilities(t)[1] for t in tables[40:]])
            )
            > 0.7
        )


def test_an_intensity_scale_is_learned_without_the_test_fold():
    cohort, names = noise_cohort("volumes", informative=2)
    seen = []
    cohort.features = replace(
        cohort.features, learn=lambda samples: seen.append(len(samples)) or {}
    )
    cohort.held_out(
        {"": recipes.recipe("volumes").fit}, names, stratified_folds(cohort.truth, 5, 0)
    )
    assert seen == [48] * 5


def test_features_are_cached_across_targets_and_the_papers_validation_runs(sheet, tmp_path):
    options = {"recipe": "volumes", "cache": tmp_path / "cache"}
    train(sheet, target="grade", out=tmp_path / "a", **options)
    before = {path: path.stat().st_mtime_ns for path in (tmp_path / "cache").iterdir()}
    found = train(sheet, target="sex", out=tmp_path / "b", validation="paper", repeats=2, **options)
    assert {path: path.stat().st_mtime_ns for path in (tmp_path / "cache").iterdir()} == before
    assert [row["title"] for row in found["comparisons"]][-3:] == [
        "Leave one patient out",
        "10-fold, 2 times",
        "5-fold, 2 times",
    ]


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("age", "Too few patients: the class"),
        ("labels", "a second class"),
        ("idh", "no column 'idh'"),
    ],
)
def test_an_unfit_target_is_refused(sheet, tmp_path, target, cause):
    with pytest.raises(InputError, match=cause):
        train(sheet, target=target, out=tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_classes_however_they_are_spelled():
    assert labels.classes_of(
        ["WHO IV", "grade 2", "4.0", "G3", "i", "II", "CNS WHO grade 4", "GG-III"]
    ) == ["1", "2", "3", "4"]
    assert labels.classes_of(["HGG", "HGG", "high", "LGG", "LGG", "Low grade"]) == ["LGG", "HGG"]
    assert labels.classes_of(["IDH-mutant", "wt", "wt", "Wild-type"]) == ["wt", "IDH-mutant"]


def test_metrics_equal_scikit_learns():
    rng = np.random.default_rng(0)
    truth, probabilities = rng.integers(3, size=200), rng.dirichlet([1, 1, 1], 200)
    found, chosen = metrics.scores(truth, probabilities, ordered=True), probabilities.argmax(axis=1)
    assert found["auc"] == pytest.approx(
        reference.roc_auc_score(truth, probabilities, multi_class="ovr")
    )
    assert found["kappa"] == pytest.approx(
        reference.cohen_kappa_score(truth, chosen, weights="quadratic")
    )
    assert found["balanced_accuracy"] == pytest.approx(
        reference.balanced_accuracy_score(truth, chosen)
    )


@pytest.mark.parametrize(
    ("target", "classes"),
    [("grade", ["2", "3", "4"]), ("brats_group", ["low", "high"]), ("idh", ["wildtype", "mutant"])],
)
def test_the_bundled_model_is_evaluated_on_a_table(data, tmp_path, target, classes):
    found = evaluate(data / "tables/volumes.csv", target=target, out=tmp_path)
    assert (found["classes"], found["auc"] > 0.85) == (classes, True)
    assert found["patients"] + len(found["excluded"]) == 700


def test_a_model_is_evaluated_on_images(sheet, tmp_path):
    found = evaluate(sheet, target="grade", out=tmp_path)
    assert (found["patients"], len(found["excluded"])) == (15, 5)
    assert len(read(tmp_path / "cases/results.csv")) == 15


@pytest.mark.parametrize("patient", ["UCSF-PDGM-004", "TCGA-06-0185"])
def test_bundled_gg_cad_ignores_resolution_and_bit_depth(data, patient):
    full, reduced = (
        grade(data / folder / patient, model="gg-cad").grade for folder in ("studies", "brains")
    )
    assert full["predicted"] == reduced["predicted"] == "HGG"
    assert full["probabilities"] == pytest.approx(reduced["probabilities"], abs=0.05)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [("{", "card .* is damaged"), ('{"format": 99}', "newer"), (None, "damaged or does not fit")],
)
def test_a_damaged_model_is_refused(phantom, tmp_path, damage, cause):
    folder = shutil.copytree(MODELS / "default", tmp_path / "model")
    (folder / ("card.json" if damage else "grade-with-age.onnx")).write_text(damage or "junk")
    with pytest.raises(InputError, match=cause):
        grade(**phantom, model=folder)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"classes": "234"}, "classes"),
        ({"classes": ["2", "4"]}, "a threshold for each class"),
        ({"limits": {"whole_ml": [1]}}, "limits.whole_ml"),
        ({"feature_set": "tea leaves"}, "no known feature set"),
        ({"required_series": ["ct"]}, "unknown series"),
        ({"variants": [{"name": "full", "graph": "full.onnx"}]}, "inputs"),
        ({"wildtype_keeps_grade_4_from": None}, "IDH graph"),
    ],
)
def test_a_card_is_checked_when_it_is_loaded(tmp_path, change, cause):
    card = shutil.copytree(MODELS / "default", tmp_path / "model") / "card.json"
    card.write_text(json.dumps(json.loads(card.read_text("utf-8")) | change))
    with pytest.raises(InputError, match=f"is damaged .*{cause}"):
        Model(card)


def test_a_class_named_with_or_counts_as_not_ruled_out(tmp_path):
    lines = [
        f"{n},{'2 or 3' if n % 2 else 'four'},40,{n / 10 if n % 2 else 20 + n}" for n in range(8)
    ]
    (sheet := tmp_path / "t.csv").write_text("\n".join(["id,kind,whole_ml,enhancing_ml", *lines]))
    train(sheet, recipe="volumes", target="kind", out=tmp_path / "model")
    found = evaluate(sheet, target="kind", model=tmp_path / "model", out=tmp_path / "checked")
    assert found["coverage_2 or 3"] == 1


def test_the_bundled_models_are_small_and_have_cards():
    folders = [*MODELS.iterdir(), *NETWORKS.iterdir()]
    assert sum(path.stat().st_size for folder in folders for path in folder.glob("*.onnx")) < 15e6
    cards = [json.loads((folder / "card.json").read_text("utf-8")) for folder in folders]
    assert len(cards) == 6
    assert all(
        "non-commercial" in card["terms"] and card["validation"] and card["training"]
        for card in cards
    )


@pytest.mark.skipif(find_spec("torch") is None, reason="needs the cnn extra")
class TestCnnSvm:
    def test_it_learns_tissues_and_writes_a_table_of_slices(self, tmp_path):
        sheet = synthetic_cohort(tmp_path / "cohort", [3, 4, 3, 4, 4])
        found = train(sheet, recipe="cnn-svm", out=tmp_path / "model", epochs=1, slice_step_mm=14)
        assert found["auc"] > 0.85
        result = grade(sheet.parent / "001", model=tmp_path / "model", out=tmp_path / "out")
        assert (result.status, result.grade) == ("not_graded", None)
        oedema = [float(row["p_oedema"]) for row in read(tmp_path / "out/tissues.csv")]
        assert oedema[len(oedema) * 6 // 10] > oedema[0]

    def test_shuffled_labels_give_chance(self):
        from GliomaGraderLib.training.recipes import cnn_svm

        rng = np.random.default_rng(0)
        pictures, tissues = (
            rng.normal(size=(112, 3, 241, 241)).astype("f2"),
            rng.random((112, 3)) < 0.5,
        )
        probabilities = cnn_svm.fit(pictures[:32], tissues[:32], 1, 0).probabilities(pictures[32:])
        assert 0.38 < metrics.auc(tissues[32:].ravel(), probabilities.ravel()) < 0.62


@pytest.mark.parametrize("recipe", GRADING)
def test_three_patients_in_a_class_are_enough(recipe):
    cohort, names = noise_cohort(recipe, informative=2)
    cohort.truth[[1, 3, 5]] = 2
    folds = stratified_folds(cohort.truth, 5, 0)
    probabilities = cohort.held_out({"": recipes.recipe(recipe).fit}, names, folds)[""]
    assert metrics.auc(cohort.truth == 0, probabilities[:, 0]) > 0.9
