"""Our radiomics beside its peers', each in the Python that has it.

python -m tools.benchmarks.features DATA --pyradiomics PYTHON [--peers PYTHON]
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import SimpleITK as sitk

from GliomaGraderLib import radiomics
from tools.benchmarks.timing import COMMAND, cost

ENGINES = ("-m", "tools.benchmarks.radiomics_engines")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--pyradiomics", required=True, metavar="PYTHON")
    parser.add_argument(
        "--peers", metavar="PYTHON", help="has flash-radiomics, numpyradiomics and pictologics"
    )
    arguments = parser.parse_args()
    study = arguments.data / "studies" / "TCGA-06-0185"
    pythons = {"ours": sys.executable, "pyradiomics": arguments.pyradiomics}
    if arguments.peers:
        pythons |= dict.fromkeys(("flash", "numpyradiomics", "pictologics"), arguments.peers)
    for engine, python in pythons.items():
        warm_s = float(cost(python, *ENGINES, engine, study, 3).output)
        print(
            f"{engine:16} warm {warm_s:6.3f} CPU s; fresh process",
            cost(python, *ENGINES, engine, study, 1, repeats=3),
            flush=True,
        )
    image = study / "t1c.nii.gz"
    mask = study / "seg.nii.gz"
    with tempfile.TemporaryDirectory() as out:
        print(
            "one call, ours       ",
            cost(
                *COMMAND,
                "features",
                "--image",
                image,
                "--mask",
                mask,
                "--out",
                f"{out}/f.json",
                repeats=3,
            ),
        )
    print(
        "one call, pyradiomics",
        cost(arguments.pyradiomics, *ENGINES, "pyradiomics", image, mask, repeats=3),
    )
    for spacing_mm in (1.0, 0.68, 0.46):
        start = time.process_time()
        found = radiomics(image, sitk.ReadImage(mask), resample_mm=spacing_mm)
        count = found["original_shape_VoxelVolume"] / spacing_mm**3
        print(f"{count:9.0f} voxels, resampling included: {time.process_time() - start:.2f} CPU s")


if __name__ == "__main__":
    main()
