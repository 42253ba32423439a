"""Write the networks' cards from the rows that `evaluate --on test` wrote.

python -m tools.networks.cards WORK
"""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

from GliomaGraderLib.networks.runtime import WEIGHTS
from GliomaGraderLib.training.export import write_files
from tools.networks.evaluate import REGIONS, SUBSETS
from tools.networks.scores import mean, share

Rows: TypeAlias = Sequence[dict[str, Any]]

_CREDIT = (
    "BraTS with its TCGA and UPenn cases (Menze et al. 2015, Bakas et al. 2017 and 2018, Baid et "
    "al. 2021); UCSF-PDGM (Calabrese et al. 2022); TCGA-LGG (Buda, Saha and Mazurowski 2019); "
    "multiple sclerosis (Lesjak et al. 2017)."
)
_METHOD = (
    "The figures are those of networks that never saw the test patients, who also played no part "
    "in any choice. The bundled weights then went on to learn from them too."
)
_PURPOSES = {
    "tumour": "Whole, core and enhancing tumour at 1.5 mm, from a FLAIR and any other series.",
    "brain": "The brain in a head, at 3 mm. Its labels are model-labelled, by deepbet.",
    "series": "Whether an image is a T1, T1c, T2, FLAIR or no brain.",
    "anatomy": (
        "Each hemisphere's lobes and deep structures, at 3 mm. Its labels are model-labelled, by "
        "warping the ICBM 152 template (McConnell Brain Imaging Centre, McGill University)."
    ),
}
_NOTABLE_ML, _NONE_ML = 1.0, 0.5
_WORST = 3


def _worst(rows: Rows, region: str) -> dict[str, float]:
    scores = {row["id"]: round(row["all_series"][region], 3) for row in rows}
    return dict(sorted(scores.items(), key=lambda pair: pair[1])[:_WORST])


def _conclusions(rows: Rows, mask: str) -> dict[str, dict[str, int]]:
    """How many of the high-grade patients, and of the others, got each conclusion."""
    return {
        title: {
            str(said): sum(r[mask]["conclusion"] == said for r in rows if r["high_grade"] is high)
            for said in ("grade_4", "uncertain", "lower_grade", None)
        }
        for title, high in (("high_grade", True), ("lower_grade", False))
    }


def tumour_figures(rows: Rows) -> dict[str, Any]:
    brains = [row for row in rows if row["tumour"] and not row["skull"]]
    heads = [row for row in rows if row["skull"] and row["id"].startswith("TCGA-FG")]
    found_ml = [(r["all_series"]["enhancing_ml"], r["expert"]["enhancing_ml"], r) for r in brains]
    enhancing = [(found, drawn, row) for found, drawn, row in found_ml if drawn > _NOTABLE_ML]
    return {
        "dice_on_brains": {
            subset: {
                region: mean([row[subset][region] for row in brains])
                for region in REGIONS
                if region != "enhancing" or "t1c" in SUBSETS.get(subset, ("t1c",))
            }
            for subset in ("all_series", *SUBSETS)
        },
        "whole_dice_on_heads_of_an_unseen_site": {
            subset: mean([row[subset]["whole"] for row in heads])
            for subset in ("all_series", "without_t1c")
        },
        "under_a_quarter_of_the_enhancement_found": share(
            [found < drawn / 4 for found, drawn, _ in enhancing]
        ),
        "enhancement_found_where_none_was_drawn": share(
            [found > _NONE_ML for found, drawn, _ in found_ml if drawn == 0]
        ),
        "enhancing_volume_within_a_fifth_without_t2": share(
            [abs(r["without_t2"]["enhancing_ml"] - found) <= found / 5 for found, _, r in enhancing]
        ),
        "tumour_found_where_there_is_none": share(
            [row["found"] for row in rows if not row["tumour"]]
            + [row["found_in_mirror"] for row in rows if "found_in_mirror" in row]
        ),
        "worst": {region: _worst(brains, region) for region in REGIONS}
        | {"heads": _worst(heads, "whole")},
        "conclusions_on_brains": {
            mask: _conclusions(brains, mask) for mask in ("automatic", "expert")
        },
        "conclusions_on_heads": _conclusions(heads, "automatic")["lower_grade"],
    }


def figures(rows: Rows) -> dict[str, dict[str, Any]]:
    placed = {r["id"]: r for r in rows if r["recorded"] and r["recorded"]["lobe"]}.values()
    poor = share([accepted for row in rows for accepted in row["poor_scans_accepted"]])
    return {
        "tumour": tumour_figures(rows),
        "brain": {
            "dice_against_teacher": mean([row["brain_dice"] for row in rows if row["skull"]]),
            "poor_scans_accepted": poor,
        },
        "series": {
            "series_accepted": share([accepted for row in rows for accepted in row["accepted"]]),
            "t1_passes_as_t1c": share([row["t1_passes_as_t1c"] for row in rows]),
            "poor_scans_accepted": poor,
        },
        "anatomy": {
            "main_lobe_as_recorded": share(
                [row["automatic"]["main_lobe"] == row["recorded"]["lobe"] for row in placed]
            ),
            "side_as_recorded": share(
                [
                    r["automatic"]["side"] == r["recorded"]["side"]
                    for r in placed
                    if r["recorded"]["side"]
                ]
            ),
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    rows = json.loads((parser.parse_args().work / "test.json").read_text(encoding="utf-8"))
    for name, validation in figures(rows).items():
        card = {
            "format": 1,
            "name": name,
            "purpose": _PURPOSES[name],
            "graph": "network.onnx",
            "preprocessing": "GliomaGraderLib.networks.inputs",
            "training": {"data": _CREDIT},
            "terms": "For non-commercial research only; share alike (CC BY-NC-SA 4.0).",
            "method": _METHOD,
            "test_patients": sorted({row["id"] for row in rows}),
            "validation": validation,
        }
        write_files(WEIGHTS / name, {"card.json": card})


if __name__ == "__main__":
    main()
