"""Each kind of wrong input, on ten real patients: never a wrong grade, never a wrong side."""

from dataclasses import dataclass

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from GliomaGraderLib import grade, train
from GliomaGraderLib.core.drawing import Drawing, Segment
from GliomaGraderLib.core.geometry import Grid, bounding_box, resample, voxels
from GliomaGraderLib.core.options import Options
from GliomaGraderLib.grading.grader import Grader
from GliomaGraderLib.io.label_schemes import role_from_segment_name
from GliomaGraderLib.models.model import Model
from Testing.helpers import STORED, changed, volumes
from tools.networks.evaluate import examiner_of
from tools.networks.patients import patients

GLIOBLASTOMAS = [
    "TCGA-02-0033",
    "TCGA-02-0037",
    "TCGA-02-0046",
    "TCGA-02-0047",
    "TCGA-06-0185",
    "BraTS20_Training_033",
    "UCSF-PDGM-004",
    "BraTS20_Training_005",
    "BraTS20_Training_024",
    "BraTS20_Training_056",
]
# Lower grade, with no more than a trace of enhancement. The last three are heads with skull.
QUIET = [
    "TCGA-CS-4942",
    "TCGA-CS-4943",
    "TCGA-CS-4944",
    "TCGA-CS-5395",
    "TCGA-CS-5397",
    "TCGA-CS-6666",
    "TCGA-DU-A5TW",
    "TCGA-DU-5853",
    "TCGA-DU-6401",
    "TCGA-DU-7294",
]


@dataclass
class Study:
    patient: object

    def __post_init__(self):
        self.series = {n: v for n, v in self.patient.series().items() if n != "t2"}
        self.mask = self.patient.mask()
        self.examiner = examiner_of(self.series)
        self.expert = self.graded(lambda v: v)

    def graded(self, relabel, **options):
        mask = changed(self.mask, lambda v: relabel(v).astype("u1"))
        return self.with_mask(mask, **options)

    def with_mask(self, mask, **options):
        given = Options(mask=mask, age=self.patient.age_years, **options)
        return Grader(Model()).grade(self.examiner.examine(given))

    def with_series(self, mask=None, **series):
        given = {name: image for name, image in (self.series | series).items() if image}
        return grade(**given, mask=mask, age=self.patient.age_years)

    def drawing(self, outline, name="Tumour", **flags):
        segment = Segment(name, role_from_segment_name(name), outline)
        return Drawing("the mask", Grid.of(self.mask), [segment], **flags)


def patient_called(data, name):
    return next(each for each in patients(data) if each.id == name)


@pytest.fixture(scope="module", params=GLIOBLASTOMAS)
def glioblastoma(data, request):
    return Study(patient_called(data, request.param))


@pytest.fixture(scope="module", params=QUIET)
def quiet(data, request):
    return Study(patient_called(data, request.param))


def conclusion(result):
    return result.grade and result.grade["conclusion"]


def ball_of_oedema(labels, radius_voxels=5):
    centre = np.unravel_index(ndimage.distance_transform_cdt(labels == 2).argmax(), labels.shape)
    axes = np.ogrid[tuple(map(slice, labels.shape))]
    near = sum((axis - middle) ** 2 for axis, middle in zip(axes, centre, strict=True))
    return (near < radius_voxels**2) & (labels == 2)


def below_the_enhancement(labels):
    labels[np.flatnonzero((labels == 4).any((1, 2)))[0] + 4 :] = 0
    return labels


class TestAQuietTumour:
    @pytest.mark.parametrize(
        "name", ["Enhancing tumour", "Tumor post-contrast", "Tumor ohne Anreicherung", 4]
    )
    def test_its_outline_is_never_grade_4_whatever_it_is_called(self, quiet, name):
        outline = voxels(quiet.mask) > 0
        result = (
            quiet.graded(lambda v: 4 * (v > 0))
            if name == 4
            else quiet.with_mask(quiet.drawing(outline, name))
        )
        plain = quiet.graded(lambda v: v > 0)
        assert conclusion(plain) in ("lower_grade", "uncertain")
        assert volumes(result)["enhancing"] == volumes(plain)["enhancing"] < 2
        assert conclusion(result) == conclusion(plain)

    def test_a_glioblastomas_mask_gives_it_no_grade(self, quiet, data):
        number = QUIET.index(quiet.patient.id)
        foreign = patient_called(data, GLIOBLASTOMAS[number]).mask()
        centres_mm = [Grid.of(each).corners_mm().mean(axis=0) for each in (quiet.mask, foreign)]
        foreign.SetOrigin(np.add(foreign.GetOrigin(), np.subtract(*centres_mm)).tolist())
        on_its_grid = sitk.Resample(foreign, quiet.mask, interpolator=sitk.sitkNearestNeighbor)
        assert quiet.with_mask(on_its_grid, labels="brats2021").grade is None

    def test_its_mirrored_mask_gives_no_grade(self, quiet):
        assert quiet.graded(lambda v: v[..., ::-1]).grade is None


class TestAGlioblastoma:
    def test_its_own_mask_is_graded_as_drawn(self, glioblastoma):
        drawn_ml = np.count_nonzero(voxels(glioblastoma.mask) == 4) / 1000
        assert conclusion(glioblastoma.expert) == "grade_4"
        assert volumes(glioblastoma.expert)["enhancing"] == pytest.approx(drawn_ml)

    def test_its_mirrored_mask_gives_no_grade(self, glioblastoma):
        assert glioblastoma.graded(lambda v: v[..., ::-1]).grade is None

    def test_our_own_segmentation_cut_down_to_oedema_gives_no_grade(self, glioblastoma):
        ball = ball_of_oedema(voxels(glioblastoma.mask))
        result = glioblastoma.with_mask(glioblastoma.drawing(ball, "Oedema", began_complete=True))
        assert "only part" in result.reason

    def test_enhancement_that_is_called_something_else_is_pointed_at(self, glioblastoma):
        result = glioblastoma.graded(lambda v: np.where(v == 4, 1, v), labels="brats2021")
        assert (volumes(result)["enhancing"], conclusion(result)) == (0, "uncertain")
        assert any("seems to enhance" in warning for warning in result.warnings)
        index = glioblastoma.mask.TransformPhysicalPointToIndex(result.disputed_centre_mm)
        around = tuple(slice(n - 3, n + 4) for n in index[::-1])
        assert (voxels(glioblastoma.mask)[around] == 4).any()

    @pytest.mark.parametrize(
        "values", [(2, 3, 1), (3, 1, 2), (2, 1, 3)], ids=["unknown", "another", "nnU-Net"]
    )
    def test_another_order_of_labels_is_put_right(self, glioblastoma, values):
        result = glioblastoma.graded(lambda v: np.select([v == 1, v == 2, v == 4], values))
        assert volumes(result) == volumes(glioblastoma.expert)
        assert "corrected" in result.provenance["segmentation"]

    def test_hd_glios_labels_are_put_right(self, glioblastoma):
        result = glioblastoma.graded(lambda v: np.select([v == 2, v == 4], [1, 2]))
        assert volumes(result)["enhancing"] == volumes(glioblastoma.expert)["enhancing"]
        assert conclusion(result) == "grade_4"

    def test_a_partial_roi_on_a_flair_slab_gives_no_grade(self, glioblastoma):
        flair = glioblastoma.series["flair"]
        mask = changed(glioblastoma.mask, below_the_enhancement)
        top = bounding_box(resample(mask, Grid.of(flair)))[0].stop
        slab = flair[:, :, max(top - 25, 0) : top + 3]
        assert glioblastoma.with_series(mask, t1=None, flair=slab).grade is None

    def test_a_t1c_of_the_top_of_the_head_gives_no_grade(self, glioblastoma):
        top = glioblastoma.series["t1c"][:, :, -40:]
        assert glioblastoma.with_series(t1=None, t1c=top).grade is None

    def test_a_plain_t1_as_t1c_gives_no_grade(self, glioblastoma):
        result = glioblastoma.with_series(t1=None, t1c=glioblastoma.series["t1"])
        assert "without contrast agent" in result.reason
        assert volumes(result)["enhancing"] is None

    def test_noise_with_its_mask_gives_no_grade(self, glioblastoma):
        rng = np.random.default_rng(0)
        noise = {
            name: changed(glioblastoma.series[name], lambda v: rng.random(v.shape) + 0.1)
            for name in ("t1c", "flair")
        }
        result = glioblastoma.with_series(glioblastoma.mask, t1=None, **noise)
        assert result.reason == "No brain was recognised in the T1c."

    def test_its_outline_is_graded_where_the_network_sees_nothing(self, glioblastoma):
        examiner = examiner_of(glioblastoma.series)
        examiner.evidence.tumour = None
        options = Options(mask=glioblastoma.mask > 0, age=glioblastoma.patient.age_years)
        result = Grader(Model()).grade(examiner.examine(options))
        assert conclusion(result) == "grade_4"
        assert result.regions["whole"]["side"] == glioblastoma.expert.regions["whole"]["side"]


@pytest.mark.parametrize("half", [0, 1])
def test_nearly_every_expert_mask_and_automatic_run_is_graded(data, half):
    brains = [each for each in patients(data) if each.has_tumour and not each.has_skull][half::2]
    grader, refused = Grader(Model()), {"expert": [], "automatic": []}
    for patient in brains:
        examiner = examiner_of({n: v for n, v in patient.series().items() if n != "t2"})
        for kind, mask in (("expert", patient.mask()), ("automatic", None)):
            if reason := grader.grade(examiner.examine(Options(mask=mask))).reason:
                refused[kind].append((patient.id, reason))
    assert len(refused["expert"]) <= 0.05 * len(brains), refused
    assert len(refused["automatic"]) <= 0.03 * len(brains), refused


def test_only_an_explicit_option_overrides_a_check_and_the_result_says_so(phantom):
    mirrored = phantom | {"mask": changed(phantom["mask"], lambda v: v[..., ::-1])}
    refused = grade(**mirrored)
    assert "looks normal" in refused.reason
    assert grade(**mirrored, trust_series=True).reason == refused.reason
    forced = grade(**mirrored, trust_roi=True)
    assert forced.status == "graded"
    assert forced.provenance["overridden_checks"][0] == refused.reason
    assert forced.warnings[0] == f"A failed check was overridden. {refused.reason}"


def test_a_check_that_cannot_run_has_not_passed(phantom):
    result = grade(t1c=phantom["t1c"], mask=phantom["mask"], model=STORED / "model-glszm-linear")
    assert "cannot be checked" in result.reason


@pytest.mark.parametrize(
    ("facts", "cause"), [({"age": 9}, "18 years"), ({"treated": True}, "treated")]
)
def test_a_users_model_knows_untreated_adults_only(phantom, facts, cause):
    assert cause in grade(**phantom | facts, model=STORED / "model-volumes").reason


def test_a_model_knows_the_children_and_the_treated_that_it_learned_from(phantom, tmp_path):
    lines = [f"{n},{2 + n % 2 * 2},{6 + n},{n == 0},40,{n % 2 * 20 + n / 10}" for n in range(8)]
    sheet = tmp_path / "t.csv"
    sheet.write_text("\n".join(["id,grade,age,treated,whole_ml,enhancing_ml", *lines]))
    train(sheet, recipe="volumes", target="grade", out=tmp_path / "model")
    assert grade(**phantom | {"age": 6, "treated": True}, model=tmp_path / "model").grade
    assert "6 years" in grade(**phantom | {"age": 5}, model=tmp_path / "model").reason
