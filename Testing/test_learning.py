"""The cohorts here are synthetic, unless a test asks for `data`."""

import json
import shutil
from dataclasses import replace
from importlib.util import find_spec
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from GliomaGraderLib import InputError, evaluate, grade, predict, train
from GliomaGraderLib.cohort.entries import Entry
from GliomaGraderLib.core.options import Request, TrainingOptions
from GliomaGraderLib.core.vocabulary import silent
from GliomaGraderLib.features.catalogue import feature_set
from GliomaGraderLib.features.feature_set import FeatureSet, Sample, one_row
from GliomaGraderLib.grading.examination import examine
from GliomaGraderLib.io.sheets import Row
from GliomaGraderLib.models.model import Model
from GliomaGraderLib.models.table import matrix
from GliomaGraderLib.training import export, metrics, recipes
from GliomaGraderLib.training.classifier import train_classifier
from GliomaGraderLib.training.fitting import Rows
from GliomaGraderLib.training.recipes import forest_search, gg_cad
from GliomaGraderLib.training.selection import Selection
from GliomaGraderLib.training.validation import LabelledCohort, stratified_folds
from Testing.helpers import ROOT, read_csv, synthetic_cohort, textured_cohort

GRADING = ["gg-cad", "adc-forest", "radiomics-boost", "glszm-linear", "volumes"]
MODELS = ROOT / "GliomaGraderLib/models/weights"
NETWORKS = ROOT / "GliomaGraderLib/networks/weights"


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    return textured_cohort(tmp_path_factory.mktemp("cohort"))


@pytest.fixture(autouse=True)
def small_forests(monkeypatch):
    """The search is the same with few trees, and a test of its own has the paper's grid."""
    monkeypatch.setitem(forest_search.GRID, "n_estimators", (10, 30))


@pytest.mark.parametrize("recipe", [name for name in GRADING if name != "volumes"])
def test_each_recipe_learns_four_grades_that_size_does_not_show(sheet, tmp_path, recipe):
    found = train(sheet, recipe=recipe, target="Grade", out=tmp_path)
    assert (found["classes"], found["excluded"]) == (["1", "2", "3", "4"], {})
    assert found["auc"] > 0.85
    assert found["intervals"]["auc"][0] < found["auc"] <= found["intervals"]["auc"][1]
    assert all(
        part in (tmp_path / "report.html").read_text("utf-8")
        for part in ("Confusion", "ROC", "Calibration", "Chosen", "Specificity")
    )
    assert {path.suffix for path in tmp_path.glob("[!.]*")} == {".json", ".onnx", ".html", ".csv"}
    for row in read_csv(sheet)[:4:3]:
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
        assert Model(tmp_path).card.preprocessing["neighbour_mm"] == 2.83
        from_table = predict(tmp_path / "features.csv", model=tmp_path)[3]
        assert from_table["p_grade_4"] == pytest.approx(
            result.grade["probabilities"]["4"], abs=1e-4
        )


def test_volumes_learn_size_and_not_those_grades_from_one_cached_measurement(sheet, tmp_path):
    options = {"recipe": "volumes", "cache": tmp_path / "cache"}
    assert train(sheet, target="grade", out=tmp_path / "a", **options)["auc"] < 0.65
    before = {path: path.stat().st_mtime_ns for path in (tmp_path / "cache").iterdir()}
    found = train(
        sheet, target="size", out=tmp_path / "b", validation="paper", repeats=2, **options
    )
    assert {path: path.stat().st_mtime_ns for path in (tmp_path / "cache").iterdir()} == before
    assert found["auc"] > 0.85
    assert grade(sheet.parent / "019", model=tmp_path / "b", age=54).grade["predicted"] == "large"
    runs = {row["title"]: row for row in found["comparisons"][-3:]}
    assert list(runs) == ["Leave one patient out", "10-fold, 2 times", "5-fold, 2 times"]
    repeated = runs["5-fold, 2 times"]
    by_class = [repeated["recall_large"], repeated["recall_small"]]
    assert np.mean(by_class) == pytest.approx(repeated["balanced_accuracy"], abs=1e-3)
    assert "recall_large_sd" in repeated
    assert "Sensitivity, large" in (tmp_path / "b/report.html").read_text("utf-8")


def test_glszm_linear_finds_what_only_the_t2_shows(sheet, tmp_path):
    found = train(sheet, recipe="glszm-linear", target="on_t2", out=tmp_path)
    assert (found["features_offered"], found["auc"] > 0.85) == (26, True)
    assert Model(tmp_path).card.required_series == ["t1c", "t2"]
    without_t2 = {name: sheet.parent / f"000/{name}.nii.gz" for name in ("t1c", "flair", "mask")}
    assert grade(**without_t2, model=tmp_path).reason == "The model needs a T2."


def test_gg_cad_trains_when_one_patient_lacks_an_interval(caplog):
    rng = np.random.default_rng(0)
    samples = [
        Sample(one_row({"t1c_hog_000": n % 2 + rng.normal(0, 0.1), "enhancement_relative": n}))
        for n in range(10)
    ]
    for sample in samples[1:]:
        sample.columns["enhancement_slope"] = sample.columns["enhancement_relative"] / 300
    entries = [Entry(f"p{n}", row=Row("", {"grade": "24"[n % 2]})) for n in range(10)]
    selection = Selection(entries, "grade", {"2": "2", "4": "4"})
    trained = train_classifier(selection, samples, TrainingOptions(), silent)
    assert (trained.card.preprocessing, trained.metrics["auc"]) == ({"timed": False}, 1)
    assert "unknown for id p0: enhancement_slope" in caplog.text


def test_a_solver_that_stops_early_is_reported(sheet, tmp_path, monkeypatch):
    monkeypatch.setattr(gg_cad, "_MOST_ITERATIONS", 2)
    notes = train(sheet, recipe="gg-cad", target="size", out=tmp_path)["notes"]
    assert notes[-1] == "In 6 of the fits, the solver stopped before it had converged."


@pytest.mark.parametrize(("split", "depth"), [(2, 110), (10, 110), (5, 3), (2, 1)])
def test_a_stopped_tree_predicts_as_one_grown_with_those_limits(monkeypatch, split, depth):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(400, 1)).astype("f4")  # one feature, so that no split is by chance
    truth = rng.random(400) < 1 / (1 + np.exp(-values[:, 0]))
    monkeypatch.setitem(forest_search.GRID, "min_samples_split", (split,))
    monkeypatch.setitem(forest_search.GRID, "max_depth", (depth,))
    full = DecisionTreeClassifier().fit(values[:300], truth[:300])
    limited = DecisionTreeClassifier(min_samples_split=split, max_depth=depth)
    np.testing.assert_allclose(
        forest_search.stopped_probabilities(full.tree_, values[300:])[0, 0],
        limited.fit(values[:300], truth[:300]).predict_proba(values[300:]),
    )


def test_the_search_covers_the_papers_grid_and_finds_a_depth_that_is_needed(monkeypatch):
    monkeypatch.undo()
    assert np.prod([len(values) for values in forest_search.GRID.values()]) == 198
    # Stripes, which a tree can only peel off one by one.
    values = np.repeat(np.arange(30, dtype="f4"), 6)[:, None]
    rows = Rows(["x"], values, values[:, 0].astype(int) % 2, np.arange(180))
    best = forest_search.best_settings([forest_search.Trial(rows, rows, np.ones(180))])
    shallow = RandomForestClassifier(bootstrap=False, max_depth=10).fit(values, rows.truth)
    assert shallow.score(values, rows.truth) < 0.8
    assert (
        RandomForestClassifier(**best, random_state=0)
        .fit(values, rows.truth)
        .score(values, rows.truth)
        == 1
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


def test_a_folds_thresholds_come_from_models_that_saw_none_of_its_patients(monkeypatch):
    samples = [Sample(one_row({"number": n})) for n in range(40)]
    cohort = LabelledCohort(feature_set("volumes"), samples, np.arange(40) % 2, False)
    folds = stratified_folds(cohort.truth, 5, 0)
    fold_of = {patient: number for number, (_, test) in enumerate(folds) for patient in test}

    def fit(rows):
        """Its answer is a bit for each fold that it learned from."""
        bits = sum({2 ** fold_of[int(number)] for number in rows.values[:, 0]})
        return SimpleNamespace(probabilities=lambda table: np.array([bits, 32 - bits]) / 32)

    seen = []
    monkeypatch.setattr(
        metrics, "plausibility_thresholds", lambda _, p: seen.append(p[:, 0] * 32) or [0, 0]
    )
    cohort.plausible(fit, ["number"], folds, np.full((40, 2), 0.5))
    for number, ((train_patients, _), bits) in enumerate(zip(folds, seen, strict=True)):
        expected = [31 - 2**number - 2 ** fold_of[patient] for patient in train_patients]
        assert bits.tolist() == pytest.approx(expected)


def test_the_scale_behind_a_folds_thresholds_is_learned_without_it(monkeypatch):
    truth = np.arange(40) % 2
    folds = stratified_folds(truth, 5, 0)

    def learn(samples):
        """The scale names the one fold that it was not learned from."""
        used = {sample.columns["number"][0] for sample in samples}
        (unused,) = (number for number, (_, test) in enumerate(folds) if used.isdisjoint(test))
        return {"unused": unused}

    def fit(rows):
        answer = np.array([rows.values[0, 0], 8 - rows.values[0, 0]]) / 8
        return SimpleNamespace(probabilities=lambda table: answer)

    features = FeatureSet(None, (), learn, lambda _, settings: one_row(settings))
    cohort = LabelledCohort(
        features, [Sample(one_row({"number": n})) for n in range(40)], truth, False
    )
    seen = []
    monkeypatch.setattr(
        metrics, "plausibility_thresholds", lambda _, p: seen.append(p[:, 0] * 8) or [0, 0]
    )
    cohort.plausible(fit, ["unused"], folds, np.full((40, 2), 0.5))
    assert np.array(seen) == pytest.approx(np.arange(5)[:, None] * np.ones(32))


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("id", "Too few patients: the class"),
        ("labels", "a second class"),
        ("idh", "no column 'idh'"),
    ],
)
def test_an_unfit_target_is_refused(sheet, tmp_path, target, cause):
    with pytest.raises(InputError, match=cause):
        train(sheet, target=target, out=tmp_path / "model")
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("target", "classes"),
    [("grade", ["2", "3", "4"]), ("brats_group", ["low", "high"]), ("idh", ["wildtype", "mutant"])],
)
def test_the_bundled_model_is_evaluated_on_a_table(data, tmp_path, target, classes):
    found = evaluate(data / "tables/volumes.csv", target=target, out=tmp_path)
    assert (found["classes"], found["auc"] > 0.85) == (classes, True)
    assert found["patients"] + len(found["excluded"]) == 700


@pytest.mark.parametrize("patient", ["UCSF-PDGM-004", "TCGA-06-0185"])
def test_bundled_gg_cad_ignores_resolution_and_bit_depth(data, patient):
    """By its inputs, since any model that always says HGG gives these two the same answer."""
    model = Model("gg-cad")
    variant = model.card.variants[0]

    def inputs(folder):
        case = examine(Request.from_keywords({"folder": folder})).case
        return matrix(feature_set("gg-cad").of(case, model.card.preprocessing), variant.inputs)

    full, reduced = (inputs(data / folder / patient) for folder in ("studies", "brains"))
    lower = inputs(data / "brains/TCGA-CS-4942")
    scale = np.abs(np.concatenate([full, reduced, lower])).mean(axis=0) + 1e-9
    assert np.median(np.abs(full - reduced) / scale) < np.median(np.abs(full - lower) / scale) / 3
    high = [model.run(variant.graph, each)[0, 1] for each in (full, reduced, lower)]
    assert high[0] == pytest.approx(high[1], abs=0.05)
    assert high[2] < 0.5 < high[0]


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
        assert not any("solver" in note for note in found["notes"])
        result = grade(sheet.parent / "001", model=tmp_path / "model", out=tmp_path / "out")
        assert (result.status, result.grade) == ("not_graded", None)
        oedema = [float(row["p_oedema"]) for row in read_csv(tmp_path / "out/tissues.csv")]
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
