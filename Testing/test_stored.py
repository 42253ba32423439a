"""What each release wrote opens whole. The scenes' test is in `host/test_panel.py`."""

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
from Testing.helpers import RELEASES


@pytest.mark.parametrize(
    ("release", "headline", "whole_ml"),
    [
        ("0.1.0", "WHO grade 4 is most probable (89%)", 67.008),
        ("0.2.0", "WHO grade 4 likely (95%)", 64),
    ],
)
def test_a_stored_result_opens_whole(release, headline, whole_ml):
    text = (RELEASES / release / "result.json").read_text(encoding="utf-8")
    result, stored = Result.from_json(text), json.loads(text)
    assert {key: result.to_dict()[key] for key in stored} == stored
    assert result.status is Status.GRADED
    assert wording.headline(result) == headline
    assert result_row(result)["whole_ml"] == whole_ml
    assert "Age: 62 years (given)" in plain_text(result)


@pytest.mark.parametrize(
    ("release", "parts_ml"), [("0.1.0", (4.096, 45.504, 17.408)), ("0.2.0", (4.416, 43.264, 16.32))]
)
def test_a_stored_segmentation_keeps_its_parts_and_counts_as_complete(release, parts_ml):
    drawing = read_drawing(RELEASES / release / "segmentation.seg.nrrd")
    volumes_ml = {s.role: s.mask.sum() * drawing.grid.voxel_ml for s in drawing.segments}
    assert volumes_ml == pytest.approx(
        dict(zip((Role.NON_ENHANCING, Role.OEDEMA, Role.ENHANCING), parts_ml, strict=True))
    )
    assert drawing.began_complete


@pytest.mark.parametrize("recipe", ["volumes", "glszm-linear"])
@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_a_stored_model_keeps_its_card_and_its_answers(release, recipe):
    folder = RELEASES / release / f"model-{recipe}"
    stored = json.loads((folder / "card.json").read_text(encoding="utf-8"))
    assert msgspec.to_builtins(Model(folder).card) == stored
    then = list(csv.DictReader((folder / "predicted.csv").read_text("utf-8").splitlines()))
    now = predict(folder / "features.csv", model=folder)
    assert len(now) == 8
    for old, new in zip(then, now, strict=True):
        assert (str(new["grade"]), new["plausible"]) == (old["grade"], old["plausible"])
        assert new["p_grade_4"] == pytest.approx(float(old["p_grade_4"]), abs=1e-5)
