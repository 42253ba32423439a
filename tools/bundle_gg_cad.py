"""Train the bundled GG-CAD model, low against high grade, on `brains/`.

python -m tools.bundle_gg_cad DATA
"""

import argparse
import tempfile
from pathlib import Path

from msgspec.structs import replace

from GliomaGraderLib import train
from GliomaGraderLib.models.card import CARD
from GliomaGraderLib.models.model import WEIGHTS, Model
from GliomaGraderLib.training.export import write_files
from tools.bundling import as_bundled

_DATA = (
    "BraTS with its TCGA and UPenn cases (Menze et al. 2015, Bakas et al. 2017 and 2018, "
    "Baid et al. 2021); UCSF-PDGM (Calabrese et al. 2022)."
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        train(arguments.data / "brains", target="brats_group", out=scratch, cache=arguments.cache)
        card = as_bundled(Model(scratch).card, "gg-cad", data=_DATA)
        graph = Path(scratch, "full.onnx").read_bytes()
    counts = dict(zip(card.classes, map(sum, card.validation["confusion"]), strict=True))
    caveats = [
        "It knows untreated adult diffuse glioma, and cannot tell a glioma from another lesion.",
        "LGG means grade 2 or 3 and HGG grade 4, by the older, histological grading.",
        f"The cohort is small: {counts['LGG']} LGG and {counts['HGG']} HGG.",
        "Site is tied to grade: 11 of the LGG come from one site, so its figures may "
        "reflect the scanner.",
        "It does not use ADC, because no graded cohort with ADC images was available.",
    ]
    card = replace(card, version="3", caveats=caveats, grade_4_class="HGG")
    write_files(WEIGHTS / "gg-cad", {CARD: card, "full.onnx": graph})


if __name__ == "__main__":
    main()
