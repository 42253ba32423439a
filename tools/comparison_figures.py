"""Compute the figures of graded patients that a report sets a patient beside.

python -m tools.comparison_figures DATA
"""

import argparse
import csv
import json
from pathlib import Path
from typing import Any

import numpy as np

from GliomaGraderLib.reporting.comparison import FIGURES, RATIO_TITLES
from GliomaGraderLib.segmentation.parts import hardly_enhances

_PERCENTILES = (5, 25, 50, 75, 95)
_GROUPS = {
    "Grade 2": ("grade", "2"),
    "Grade 3": ("grade", "3"),
    "Grade 4": ("grade", "4"),
    "IDH-mutant": ("idh", "mutant"),
    "IDH-wildtype": ("idh", "wildtype"),
}
_MISMATCH_BANDS = {0.1: "up to 10%", 0.25: "10 to 25%", 1.0: "over 25%"}


def figures(tables: Path) -> dict[str, Any]:
    ucsf = _rows(tables / "ucsf_adc.csv")
    return {
        "adc_patients": len(ucsf),
        "adc": {ratio: _spread(ucsf, ratio) for ratio in RATIO_TITLES},
        "mismatch": _mismatch(_rows(tables / "utsw.csv")),
    }


def _rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def _spread(rows: list[dict[str, str]], ratio: str) -> dict[str, Any]:
    groups = {
        title: [float(row[ratio]) for row in rows if row[column] == value]
        for title, (column, value) in _GROUPS.items()
    }
    return {
        title: {"patients": len(v), "percentiles": np.percentile(v, _PERCENTILES).round(3).tolist()}
        for title, v in groups.items()
    }


def _mismatch(rows: list[dict[str, str]]) -> list[dict[str, Any]]:
    bands: dict[float, list[dict[str, str]]] = {up_to: [] for up_to in _MISMATCH_BANDS}
    for row in rows:
        known = row["idh"] and row["mismatch_frac"]
        if known and hardly_enhances(float(row["enhancing_ml"]), float(row["whole_ml"])):
            bands[next(up_to for up_to in bands if float(row["mismatch_frac"]) <= up_to)].append(
                row
            )
    return [
        {
            "up_to": up_to,
            "title": _MISMATCH_BANDS[up_to],
            "patients": len(band),
            "idh_mutant": sum(row["idh"] == "mutant" for row in band),
            "tested_for_codeletion": sum(bool(row["codel_1p19q"]) for row in band),
            "codeleted": sum(row["codel_1p19q"] == "yes" for row in band),
        }
        for up_to, band in bands.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    text = json.dumps(figures(parser.parse_args().data / "tables"), indent=1)
    FIGURES.write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
