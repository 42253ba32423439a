"""Label each patient's structures by warping the atlas. These labels are model-labelled.

python -m tools.networks.label_anatomy DATA WORK
"""

import argparse
from pathlib import Path

import SimpleITK as sitk

from GliomaGraderLib.core.geometry import Grid
from GliomaGraderLib.networks.inputs import TUMOUR_SPACING_MM
from tools.networks import warping
from tools.networks.atlas import Atlas, load_atlas
from tools.networks.patients import Patient, patients

_LEVELS_MM = (9, 6, 6, 3, 3)


def label_anatomy(patient: Patient, work: Path, atlas: Atlas) -> sitk.Image:
    pose = warping.posed(patient, work, atlas)
    image = atlas.grid.image
    to_atlas = warping.deformation(image(pose.t1), image(atlas.t1), image(pose.ignored), _LEVELS_MM)
    grid = Grid.around(Grid.of(patient.brain(work)).corners_mm(), TUMOUR_SPACING_MM)
    return sitk.Resample(
        image(atlas.labels),
        grid.size,
        sitk.CompositeTransform([to_atlas, pose.affine.GetInverse()]),
        sitk.sitkNearestNeighbor,
        grid.origin_mm,
        grid.spacing_mm,
        useNearestNeighborExtrapolator=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    arguments = parser.parse_args()
    atlas = load_atlas()
    for patient in patients(arguments.data):
        if not (target := patient.anatomy_file(arguments.work)).exists():
            target.parent.mkdir(exist_ok=True)
            sitk.WriteImage(label_anatomy(patient, arguments.work, atlas), target)


if __name__ == "__main__":
    main()
