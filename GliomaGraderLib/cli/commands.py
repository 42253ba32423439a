"""The `glioma-grader` command. Each command imports what it needs only when it runs."""

import contextlib
import json
import os
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import GliomaGraderLib as library
from GliomaGraderLib.cli.arguments import parser
from GliomaGraderLib.cli.terminal import progress_bar, without_native_chatter
from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.vocabulary import Status

REFUSED = 2
FAILED = 1
INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError):
            stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    options = vars(parser().parse_args(argv))
    # The matrices here are tiny: BLAS threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        with without_native_chatter():
            return _COMMANDS[options.pop("command")](**options)
    except InputError as error:
        print(" ".join(str(error).splitlines()), file=sys.stderr)
        return REFUSED
    except KeyboardInterrupt:
        return INTERRUPTED


def _grade(**options: Any) -> int:
    from GliomaGraderLib.reporting import wording

    result = library.grade(**options)
    print(f"{result.id}: {wording.headline(result)}", *wording.verdict_lines(result), "", sep="\n")
    for row in wording.measurement_rows(result):
        print(f"{row[0]:24}" + "".join(f"{cell:>14}" for cell in row[1:]))
    print("", *wording.input_lines(result), *(f"Note: {w}" for w in result.warnings), sep="\n")
    print(f"\nFor research use only. Report: {Path(options['out'], 'report.html')}")
    return 0


def _demo(out: Path) -> int:
    from GliomaGraderLib.grading.demo import synthetic_study, without_mask

    return _grade(out=out, **without_mask(synthetic_study()))


def _adc(dwi: list[Path], b_values: list[float] | None, out: Path) -> int:
    from GliomaGraderLib.io.volumes import write_volume

    _check_not_an_input(out, dwi)
    write_volume(library.adc_map(dwi, b_values), out)
    print(f"ADC in 10^-6 mm2/s: {out}")
    return 0


def _features(out: Path, **options: Any) -> int:
    from GliomaGraderLib.io.paths import write_text

    _check_not_an_input(out, [options["image"], options["mask"]])
    features = library.radiomics(**options)
    write_text(out, json.dumps(features, indent=1))
    print(f"{len(features)} features: {out}")
    return 0


def _batch(**options: Any) -> int:
    with progress_bar() as progress:
        rows = library.batch(**options, progress=progress)
    counts = Counter(row["status"] for row in rows)
    listed = ", ".join(f"{counts[status]} {status.words}" for status in Status)
    print(f"{listed}: {options['out'] / 'results.csv'}")
    return FAILED if counts[Status.FAILED] else 0


def _train(**options: Any) -> int:
    with progress_bar() as progress:
        metrics = library.train(**options, progress=progress)
    return _print_metrics(metrics, options["out"])


def _evaluate(**options: Any) -> int:
    with progress_bar() as progress:
        metrics = library.evaluate(**options, progress=progress)
    return _print_metrics(metrics, options["out"])


def _predict(table: Path, model: str | None, out: Path) -> int:
    _check_not_an_input(out, [table])
    print(f"{len(library.predict(table, model=model, out=out))} rows: {out}")
    return 0


def _localise(shares: list[tuple[str, float]], model: str | None, out: Path) -> int:
    print(f"Grade with --model {library.localise(dict(shares), model=model, out=out)}")
    return 0


_COMMANDS: dict[str, Callable[..., int]] = {
    "grade": _grade,
    "demo": _demo,
    "adc": _adc,
    "features": _features,
    "batch": _batch,
    "train": _train,
    "evaluate": _evaluate,
    "predict": _predict,
    "localise": _localise,
}


def _check_not_an_input(out: Path, inputs: Sequence[Path]) -> None:
    if out.resolve() in {path.resolve() for path in inputs}:
        raise InputError(f"{out} is an input, and would be replaced by the output.")


def _print_metrics(metrics: dict[str, Any], out: Path) -> int:
    from GliomaGraderLib.training.report import headline_rows

    for title, value in headline_rows(metrics)[1:]:
        print(f"{title:28}{value}")
    print(
        f"{metrics['patients']} patients, {len(metrics['excluded'])} left out: "
        f"{out / 'report.html'}"
    )
    return 0
