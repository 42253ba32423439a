"""Whether outlines are still automatic, or a person has corrected or accepted them."""

import SimpleITK as sitk

from GliomaGraderLib import grade
from GliomaGraderLib.core.vocabulary import REVIEWED_TAG
from GliomaGraderLib.grading.demo import without_mask


def test_our_outlines_are_automatic_until_a_person_touches_them(phantom, tmp_path):
    study = without_mask(phantom)
    grade(**study, out=tmp_path)
    written = sitk.ReadImage(tmp_path / "segmentation.seg.nrrd")

    def marks(image):
        sitk.WriteImage(image, tmp_path / "copy.seg.nrrd")
        record = grade(**study, mask=tmp_path / "copy.seg.nrrd").provenance
        return record["segmentation"], record["reviewed"]

    assert marks(written) == ("automatic", False)
    accepted = sitk.ReadImage(tmp_path / "segmentation.seg.nrrd")
    accepted["Segment0_Tags"] += f"{REVIEWED_TAG}:1|"
    assert marks(accepted) == ("automatic", True)
    oedema_voxel = sitk.GetArrayViewFromImage(written) == 2
    written[[int(axis[0]) for axis in oedema_voxel.nonzero()][::-1]] = 0
    assert marks(written) == ("drawn", True)
