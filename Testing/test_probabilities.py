"""The probabilities mean what they say, and the words claim no more."""

import csv
import json

import numpy as np
import pytest

from GliomaGraderLib import InputError, grade, localise, predict, train
from GliomaGraderLib.cli import main
from GliomaGraderLib.models.assessment import assess
from GliomaGraderLib.models.model import Model
from GliomaGraderLib.reporting import wording
from Testing.helpers import STORED


def predicted(tmp_path, header, *rows, model=None):
    (sheet := tmp_path / "t.csv").write_text("\n".join([header, *rows]))
    return predict(sheet, model=model)


@pytest.fixture(scope="module")
def retrained(data):
    from tools.grade_model.__main__ import bundle_from

    return bundle_from(data / "tables").figures


def test_the_default_model_meets_its_targets_when_retrained(retrained):
    clinic, others = (retrained["with age"]["cross_validated"][n] for n in ("UTSW", "others"))
    assert clinic["log_loss"] <= 0.57
    assert max(abs(f["stated"] - f["observed"]) for f in clinic["grade_4_by_fifth"]) <= 0.08
    assert min(clinic[f"coverage_{n}"] for n in "234") >= 0.9
    assert others["auc_4"] >= 0.95
    assert retrained["with age"]["left_out"]["UTSW"]["auc_4"] >= 0.89
    without = retrained["without contrast"]
    assert without["model"]["auc_4"] >= 0.9 > without["age_alone"]["auc_4"]
    stored = Model().card.validation["with age"]["cross_validated"]["UTSW"]
    assert stored["log_loss"] == pytest.approx(clinic["log_loss"], abs=0.002)


@pytest.mark.parametrize(("youngest", "oldest"), [(18, 40), (40, 55), (55, 120)])
def test_without_enhancement_each_age_group_gets_its_share_of_grade_4(data, youngest, oldest):
    sheet = data / "tables/utsw.csv"
    rows = zip(csv.DictReader(sheet.read_text("utf-8").splitlines()), predict(sheet), strict=True)
    pairs = [
        (row["grade"] == "4", found["p_grade_4"])
        for row, found in rows
        if float(row["enhancing_ml"]) < 0.5 and youngest < float(row["age"]) <= oldest
        if found["grade"]
    ]
    observed, stated = np.mean(pairs, axis=0)
    assert abs(observed - stated) < 2 * np.sqrt(stated * (1 - stated) / len(pairs))


def test_an_old_patient_without_enhancement_is_not_told_lower_grade(tmp_path):
    old, young = predicted(tmp_path, "id,age,whole_ml,enhancing_ml", "a,74,40,0", "b,28,40,0")
    assert (old["conclusion"], young["conclusion"]) == ("uncertain", "lower_grade")
    assert "4" in old["plausible"]


def test_conclusion_bars_plausible_grades_and_idh_never_contradict_each_other():
    model, rng = Model(), np.random.default_rng(0)
    for _ in range(300):
        whole_ml = rng.uniform(2, 250)
        values = {"age": rng.uniform(18, 90), "whole_ml": whole_ml}
        values["enhancing_ml"] = whole_ml * rng.choice([0, rng.random() ** 4])
        table = {name: np.array([value]) for name, value in values.items()}
        found, idh = assess(model, model.card.variants[0], table)
        bars = {int(label): p for label, p in found["probabilities"].items()}
        ruled_out = [p for label, p in bars.items() if label not in found["plausible"]]
        assert max(ruled_out, default=0) < 0.1
        assert (found["conclusion"] == "grade_4") == (bars[4] >= 0.8)
        assert (found["conclusion"] == "lower_grade") == (bars[4] <= 0.2)
        assert idh["mutant_probability"] > 0.85 or 4 in found["plausible"]
        assert idh["mutant_probability"] < 1 - bars[4] / 4


def test_the_words_under_the_headline(phantom):
    result = grade(**phantom)
    record = Model().card.variants[0].track_record["grade_4"]
    lines = [*wording.verdict_lines(result), *wording.driver_lines(result.grade)]
    assert wording.headline(result).startswith("WHO grade 4 likely (9")
    assert lines[0].startswith(f"Of {record['patients']} patients at one hospital")
    assert lines[0].endswith(f"{record['grade_4']} had grade 4.")
    assert "speaks strongly for a higher grade" in " ".join(lines)
    assert not any(word in " ".join(lines) for word in ("coverage", "beforehand", "expected"))


@pytest.mark.parametrize(("age", "said"), [(75, True), (30, False)])
def test_it_says_when_idh_is_little_more_than_age(phantom, age, said):
    lines = wording.verdict_lines(grade(**phantom | {"age": age}))
    assert any("age alone gives" in line for line in lines) == said


def test_a_site_states_its_own_shares(phantom, tmp_path):
    assert main(["localise", "2=45", "3=45%", "4=10", "--out", str(own := tmp_path / "own")]) == 0
    usual, local = grade(**phantom).grade, grade(**phantom, model=own).grade
    odds = np.array(list(usual["probabilities"].values())) * (45, 45, 10)
    odds /= Model().card.class_shares
    assert list(local["probabilities"].values()) == pytest.approx(odds / odds.sum(), abs=1e-5)
    assert local["track_record"] is None
    assert "2: 45%, 3: 45%, 4: 10%" in local["notes"][0]
    with pytest.raises(InputError, match="holds a model already"):
        localise({2: 1, 3: 1, 4: 1}, out=own)
    with pytest.raises(InputError, match="each of 2, 3, 4"):
        localise({2: 1, 4: 0}, out=tmp_path / "other")


def test_a_new_model_gives_its_cohorts_shares_where_the_inputs_say_nothing(tmp_path):
    rng = np.random.default_rng(0)
    rows = [f"{n},{2 if n % 5 == 0 else 4},50,{rng.uniform(0, 20)}" for n in range(200)]
    (sheet := tmp_path / "t.csv").write_text("\n".join(["id,grade,whole_ml,enhancing_ml", *rows]))
    train(sheet, recipe="volumes", target="grade", out=tmp_path / "model")
    assert json.loads((tmp_path / "model/card.json").read_text())["class_shares"] == [0.2, 0.8]
    held_out = csv.DictReader((tmp_path / "model/predictions.csv").read_text().splitlines())
    for found in (held_out, predict(sheet, model=tmp_path / "model")):
        assert np.mean([float(row["p_grade_4"]) for row in found]) == pytest.approx(0.8, abs=0.01)


def test_a_stored_model_says_that_it_takes_the_grades_as_equally_common(phantom):
    assert "equally common" in grade(**phantom, model=STORED / "model-volumes").grade["notes"][0]


def test_without_a_t1c_the_grade_rests_on_adc(data, tmp_path):
    folder = data / "studies/UCSF-PDGM-004"
    files = {name: folder / f"{name}.nii.gz" for name in ("t1", "flair", "adc")}
    drawn = grade(**files, mask=folder / "seg.nii.gz", age=66)
    ratios = [drawn.findings[name] for name in ("adc_median_ratio", "adc_p10_ratio")]
    assert ratios == pytest.approx([1.422, 1.047], rel=0.02)
    assert drawn.provenance["model"]["variant"] == "without contrast"
    assert "109 patients of one hospital" in drawn.grade["notes"][0]
    header = "id,age,whole_ml,adc_median_ratio,adc_p10_ratio"
    (row,) = predicted(tmp_path, header, f"a,66,41.919,{ratios[0]},{ratios[1]}")
    assert row["p_grade_4"] == drawn.grade["probabilities"]["4"] > 0.8
    automatic = grade(**files, age=66)
    assert (automatic.grade["predicted"], automatic.regions["enhancing"]["volume_ml"]) == (4, None)


def test_a_table_that_fits_no_variant_names_what_it_lacks(tmp_path):
    with pytest.raises(InputError, match="no enhancing_ml column"):
        predicted(tmp_path, "id,age,whole_ml", "a,50,40")
    header = "id,age,whole_ml,adc_median_ratio,adc_p10_ratio"
    (row,) = predicted(tmp_path, header, "a,50,40,1167,860")
    assert (row["status"], "adc_median_ratio is no ratio" in row["reason"]) == ("failed", True)


def test_a_row_is_graded_alike_alone_and_among_thousands(tmp_path):
    rng = np.random.default_rng(0)
    rows = [
        f"{n},{rng.choice(['', 9, 30, 70, 'old'])},{rng.uniform(20, 90)},{rng.choice(['', 0, 15])}"
        for n in range(4100)
    ]
    header = "id,age,whole_ml,enhancing_ml"
    (tmp_path / "all.csv").write_text("\n".join([header, *rows]))
    together = predict(tmp_path / "all.csv")
    assert [row["id"] for row in together] == list(map(str, range(4100)))
    assert {row["status"] for row in together[-30:]} == {"graded", "not_graded", "failed"}
    for text, row in zip(rows[-30:], together[-30:], strict=True):
        (tmp_path / "one.csv").write_text(f"{header}\n{text}")
        [alone] = predict(tmp_path / "one.csv")
        assert bool(row.pop("reason")) == bool(alone.pop("reason"))
        assert row == pytest.approx(alone, abs=1.1e-4)  # IDH has four decimals
