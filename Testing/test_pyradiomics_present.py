"""These need pyradiomics in this Python, which Python 3.12 cannot have."""

import json

import pytest

from GliomaGraderLib import grade, radiomics, train
from Testing.helpers import synthetic_cohort

pytest.importorskip("radiomics")

PARAMETERS = (
    "imageType:\n  Wavelet: {}\n  LoG: {sigma: [4.0]}\nfeatureClass:\n  firstorder: [Mean]\n"
)


def test_a_parameter_file_adds_its_features(phantom, tmp_path):
    (tmp_path / "p.yaml").write_text(PARAMETERS)
    found = radiomics(phantom["t1c"], phantom["mask"], parameters=tmp_path / "p.yaml")
    assert len(found) == 107 + 8 + 1
    assert {"wavelet-LLH_firstorder_Mean", "log-sigma-4-0-mm-3D_firstorder_Mean"} <= set(found)


def test_its_settings_replace_none_of_our_values(phantom, tmp_path):
    parameters = "setting: {binWidth: 200}\nfeatureClass:\n  glcm: [Contrast]\n"
    (tmp_path / "p.yaml").write_text(parameters)
    found = radiomics(phantom["t1c"], phantom["mask"], parameters=tmp_path / "p.yaml")
    coarse = radiomics(phantom["t1c"], phantom["mask"], bin_width=200)["original_glcm_Contrast"]
    assert found.pop("pyradiomics_original_glcm_Contrast") == pytest.approx(coarse)
    assert found == radiomics(phantom["t1c"], phantom["mask"])


def test_they_reach_training_and_the_model(tmp_path):
    (tmp_path / "p.yaml").write_text(PARAMETERS)
    sheet = synthetic_cohort(tmp_path / "cohort", [1, 4] * 5)
    metrics = train(sheet, target="grade", parameters=tmp_path / "p.yaml", out=tmp_path / "model")
    assert metrics["features_offered"] == 1099 + 4 * 9
    assert (
        json.loads((tmp_path / "model/card.json").read_text("utf-8"))["preprocessing"][
            "pyradiomics"
        ]
        == PARAMETERS
    )
    assert grade(tmp_path / "cohort/001", model=tmp_path / "model").grade["predicted"] == 4
