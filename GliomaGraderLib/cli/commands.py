"""What each command does. It imports what it needs only when it runs."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import GliomaGraderLib as library
from GliomaGraderLib.cli.terminal import progress_bar
from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.vocabulary import Status

FAILED = 1


def _grade(**options: Any) -> int:
    from GliomaGraderLib.reporting.plain_text import plain_text

    print(plain_text(library.grade(**options)))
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


COMMANDS: dict[str, Callable[..., int]] = {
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
