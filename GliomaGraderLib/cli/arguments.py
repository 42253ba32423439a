"""The command line's grammar."""

from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from GliomaGraderLib.core.options import TrainingOptions
from GliomaGraderLib.core.version import __version__
from GliomaGraderLib.core.vocabulary import (
    ADC_UNITS,
    DEFAULT_BIN_WIDTH,
    RECIPES,
    RESEARCH_USE,
    VALIDATIONS,
)
from GliomaGraderLib.features.normalisations import (
    DEFAULT_NORMALISATION,
    DEFAULT_SPACING_MM,
    NORMALISATIONS,
)

_IMAGE = "P is a NIfTI, NRRD or MHA file, a DICOM folder, or FOLDER#N for its series number N."
_MODEL = "a trained model's folder, or gg-cad (default: the bundled grade model)"
_REVIEWED = "or a batch's folder; the outlines that were reviewed in a batch are used"
_CACHE = "for features (default: the user's cache)"


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}.\n")


def parser() -> ArgumentParser:
    root = _Parser(prog="glioma-grader", description=f"Grades gliomas from MRI. {RESEARCH_USE}")
    root.add_argument("--version", action="version", version=__version__)
    commands = root.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str, out: str, epilog: str | None = None) -> ArgumentParser:
        added = commands.add_parser(
            name, help=summary, description=summary, epilog=epilog, allow_abbrev=False
        )
        default = Path("demo-result") if name == "demo" else None
        added.add_argument("--out", type=Path, metavar=out, default=default, required=not default)
        return added

    command("demo", "grade a synthetic study", "DIR")
    _grade(command("grade", "measure and grade one study", "DIR", _IMAGE))
    adc = command("adc", "fit an ADC map, in 10^-6 mm2/s", "FILE", _IMAGE)
    adc.add_argument("dwi", type=Path, nargs="+", metavar="P")
    adc.add_argument("--b-values", type=float, nargs="+", metavar="B", help="one for each volume")
    _features(command("features", "radiomics of a cohort, or of one region", "FILE", _IMAGE))
    batch = command("batch", "grade a cohort; run it again to resume", "DIR")
    _cohort(batch, None)
    batch.add_argument("--model", metavar="P", help=_MODEL)
    _train(command("train", "train and validate a model on a labelled cohort", "DIR"))
    evaluate = command("evaluate", "score a model on a labelled cohort", "DIR")
    _cohort(evaluate)
    evaluate.add_argument("--target", required=True, metavar="COLUMN")
    evaluate.add_argument("--model", metavar="P", help=_MODEL)
    predict = command(
        "predict", "grade from a table such as id, age, whole_ml, enhancing_ml", "FILE.csv"
    )
    predict.add_argument("table", type=Path, metavar="TABLE.csv")
    predict.add_argument("--model", metavar="P", help="a trained model's folder")
    localise = command("localise", "copy a model, with a site's own shares of the grades", "DIR")
    localise.add_argument("shares", type=_share, nargs="+", metavar="CLASS=SHARE", help="as 4=55")
    localise.add_argument("--model", metavar="P", help=_MODEL)
    return root


def _share(text: str) -> tuple[str, float]:
    label, _, share = text.rpartition("=")
    return label, float(share.removesuffix("%"))


def _grade(grade: ArgumentParser) -> None:
    add = grade.add_argument_group("images").add_argument
    add("folder", type=Path, nargs="?", metavar="STUDY_FOLDER", help="series are found in it")
    for name in ("t1", "t1c", "t2", "flair", "adc"):
        add(f"--{name}", type=Path, metavar="P")
    add("--dwi", type=Path, nargs="+", metavar="P")
    add("--b-values", type=float, nargs="+", metavar="B", help="one for each DWI volume")
    add("--adc-unit", choices=list(ADC_UNITS), help="1e-6 means 10^-6 mm2/s (default: inferred)")
    add("--dynamic", type=Path, metavar="P", help="a dynamic contrast series")
    add("--frame-times", type=float, nargs="+", metavar="SECONDS", help="one a frame, or the step")
    add("--interval", type=float, metavar="SECONDS", help="from the T1 to the T1c")
    add("--no-registration", action="store_true", help="take the headers' positions as right")
    add("--trust-series", action="store_true", help="grade even if the checks of the series fail")
    add = grade.add_argument_group("regions").add_argument
    add("--mask", type=Path, metavar="P", help="default: the folder's mask, else automatic")
    add(
        "--labels",
        metavar="SCHEME",
        help="brats2013, brats2021, brats2023, decathlon, or as enhancing=3,oedema=2",
    )
    add("--ignore-mask", action="store_true", help="segment even if the folder holds a mask")
    add("--no-enhancement", action="store_true", help="the tumour does not enhance")
    add("--trust-roi", action="store_true", help="grade even if the checks of the ROI fail")
    add = grade.add_argument_group("patient and output").add_argument
    add("--id", metavar="LABEL", help="heads the report (default: a neutral code)")
    add("--age", type=float, metavar="YEARS")
    add("--sex", type=str.upper, choices=["F", "M"])
    add("--treated", action="store_true", help="after surgery, radiotherapy or chemotherapy")
    add("--model", metavar="P", help=_MODEL)
    add("--dicom", action="store_true", help="also write DICOM SEG and SR, with identifiers")


def _features(features: ArgumentParser) -> None:
    add = features.add_argument_group("a cohort, to a .csv file").add_argument
    add("cohort", type=Path, nargs="?", metavar="SHEET_OR_FOLDER", help=_REVIEWED)
    add("--normalisation", choices=list(NORMALISATIONS), help=f"default: {DEFAULT_NORMALISATION}")
    add("--aligned", type=Path, metavar="DIR", help="also write the aligned series and transforms")
    add("--cache", type=Path, metavar="DIR", help=_CACHE)
    _workers(add)
    add = features.add_argument_group("one region, to a .json or .csv file").add_argument
    add("--image", type=Path, metavar="P")
    add("--mask", type=Path, metavar="P")
    bins = features.add_mutually_exclusive_group()
    bins.add_argument("--bin-width", type=float, default=DEFAULT_BIN_WIDTH, metavar="W")
    bins.add_argument("--bin-count", type=int, metavar="N")
    features.add_argument("--per-slice", action="store_true", help="neighbours within slices only")
    features.add_argument(
        "--resample",
        dest="resample_mm",
        type=float,
        metavar="MM",
        help=f"default for a cohort: {DEFAULT_SPACING_MM:g}, and 0 keeps each grid",
    )
    features.add_argument("--parameters", type=Path, metavar="FILE", help="for pyradiomics")


def _cohort(command: ArgumentParser, summary: str | None = _REVIEWED) -> None:
    command.add_argument("cohort", type=Path, metavar="SHEET_OR_FOLDER", help=summary)
    _workers(command.add_argument)


def _workers(add: Callable[..., object]) -> None:
    add("--jobs", type=int, metavar="N", help="cases at once (default: by cores)")
    add("--scheduler", metavar="ADDRESS", help="run the cases on a Dask cluster")


def _train(train: ArgumentParser) -> None:
    _cohort(train)
    train.add_argument("--recipe", choices=RECIPES, default=TrainingOptions.recipe)
    train.add_argument("--target", metavar="COLUMN", help="needed by all recipes but cnn-svm")
    train.add_argument("--validation", choices=VALIDATIONS, default=TrainingOptions.validation)
    train.add_argument(
        "--repeats",
        type=int,
        default=TrainingOptions.repeats,
        metavar="N",
        help="of the paper's k-fold runs",
    )
    train.add_argument("--seed", type=int, default=TrainingOptions.seed)
    train.add_argument("--cache", type=Path, metavar="DIR", help=_CACHE)
    train.add_argument("--parameters", type=Path, metavar="FILE", help="adds pyradiomics' features")
    train.add_argument("--epochs", type=int, default=TrainingOptions.epochs, help="cnn-svm only")
    train.add_argument(
        "--slice-step",
        dest="slice_step_mm",
        type=float,
        default=TrainingOptions.slice_step_mm,
        metavar="MM",
        help="cnn-svm only",
    )
