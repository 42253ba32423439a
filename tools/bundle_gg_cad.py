"""Train the bundled GG-CAD model, low against high grade, on `brains/`.

python -m tools.bundle_gg_cad DATA
"""

import argparse
import json
import tempfile
from pathlib import Path

from GliomaGraderLib import train
from GliomaGraderLib.models.model import CARD
from GliomaGraderLib.training.export import write_files

MODEL = Path(__file__).parents[1] / "GliomaGraderLib" / "models" / "weights" / "gg-cad"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        train(arguments.data / "brains", target="brats_group", out=scratch, cache=arguments.cache)
        card = json.loads(Path(scratch, CARD).read_text(encoding="utf-8"))
        graph = Path(scratch, "full.onnx").read_bytes()
    counts = card["training"]["patients"]
    card |= {
        "name": "gg-cad",
        "version": "1",
        "limits": {"youngest_years": 18, "untreated_only": True, "whole_ml": [0.9, 500]},
        "terms": "For non-commercial research only.",
        "caveats": [
            "It knows untreated adult diffuse glioma, and cannot tell a glioma from "
            "another lesion.",
            "LGG means grade 2 or 3 and HGG grade 4, by the older, histological grading.",
            f"The cohort is small: {counts['LGG']} LGG and {counts['HGG']} HGG.",
            "Site is tied to grade: 11 of the LGG come from one site, so its figures may "
            "reflect the scanner.",
            "It does not use ADC, because no labelled ADC cohort was available.",
        ],
    }
    card["training"]["data"] = (
        "BraTS with its TCGA and UPenn cases (Menze et al. 2015, Bakas et al. 2017 and 2018, "
        "Baid et al. 2021); UCSF-PDGM (Calabrese et al. 2022)."
    )
    write_files(MODEL, {CARD: card, "full.onnx": graph})


if __name__ == "__main__":
    main()
