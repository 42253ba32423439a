"""What release 0.1.0 wrote opens whole. The scene's test is in `host/test_panel.py`."""

import csv
import json

import msgspec
import pytest

from GliomaGraderLib import Result, predict
from GliomaGraderLib.core.vocabulary import Role, Status
from GliomaGraderLib.io.masks import read_drawing
from GliomaGraderLib.models.model import Model
from GliomaGraderLib.reporting import wording
from GliomaGraderLib.reporting.plain_text import plain_text
from GliomaGraderLib.reporting.rows import result_row
from Testing.helpers import STORED


def test_a_stored_result_opens_whole():
    text = (STORED / "result.json").read_text(encoding="utf-8")
    result, stored = Result.from_json(text), json.loads(text)
    assert {key: result.to_dict()[key] for key in stored} == stored
    assert result.status is Status.GRADED
    assert wording.headline(result) == "WHO grade 4 is most probable (89%)"
    assert result_row(result)["whole_ml"] == 67.008
    assert "Age: 62 years (given)" in plain_text(result)


def test_a_stored_segmentation_keeps_its_parts_and_counts_as_complete():
    drawing = read_drawing(STORED / "segmentation.seg.nrrd")
    volumes_ml = {s.role: s.mask.sum() * drawing.grid.voxel_ml for s in drawing.segments}
    assert volumes_ml == pytest.approx(
        {Role.NON_ENHANCING: 4.096, Role.OEDEMA: 45.504, Role.ENHANCING: 17.408}
    )
    assert drawing.began_complete


@pytest.mark.parametrize("recipe", ["volumes", "glszm-linear"])
def test_a_stored_model_keeps_its_card_and_its_answers(recipe):
    folder = STORED / f"model-{recipe}"
    stored = json.loads((folder / "card.json").read_text(encoding="utf-8"))
    assert msgspec.to_builtins(Model(folder).card) == stored
    then = list(csv.DictReader((folder / "predicted.csv").read_text("utf-8").splitlines()))
    now = predict(folder / "features.csv", model=folder)
    assert len(now) == 8
    for old, new in zip(then, now, strict=True):
        assert (str(new["grade"]), new["plausible"]) == (old["grade"], old["plausible"])
        assert new["p_grade_4"] == pytest.approx(float(old["p_grade_4"]), abs=1e-5)
