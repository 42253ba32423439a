"""What each command does. It imports what it needs only when it runs."""

import json
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import GliomaGraderLib as library
from GliomaGraderLib.cli.terminal import progress_bar, telling_notes
from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.vocabulary import Status

FAILED = 1
_MOST_FAILURES_SHOWN = 10
_COHORT_OPTIONS = ("normalisation", "aligned", "cache", "jobs", "scheduler")


def _grade(**options: Any) -> int:
    from GliomaGraderLib.reporting.plain_text import plain_text

    print(plain_text(library.grade(**options)))
    print(f"\nFor research use only. Report: {Path(options['out'], 'report.html')}")
    return 0


def _demo(out: Path) -> int:
    from GliomaGraderLib.grading.demo import synthetic_study, without_mask

    return _grade(out=out, **without_mask(synthetic_study()))


def _adc(dwi: list[Path], b_values: list[float] | None, out: Path) -> int:
    from GliomaGraderLib.io.output_files import check_spares, writing
    from GliomaGraderLib.io.volumes import write_volume

    check_spares(dwi, [out])
    adc = library.adc_map(dwi, b_values)
    with telling_notes(), writing(out.parent, [out.name]) as scratch:
        write_volume(adc, scratch / out.name)
    print(f"ADC in 10^-6 mm2/s: {out}")
    return 0


def _features(cohort: Path | None, image: Path | None, mask: Path | None, **options: Any) -> int:
    given = {name: value for name, value in options.items() if value is not None}
    if cohort and not (image or mask):
        with telling_notes(), progress_bar() as progress:
            rows = library.cohort_features(cohort, **given, progress=progress)
        return _print_counts(rows, options["out"])
    if cohort or not (image and mask):
        raise InputError("Give either a cohort, or --image and --mask.")
    if unused := [name for name in _COHORT_OPTIONS if name in given]:
        raise InputError(f"--{unused[0]} is for a cohort, not for --image.")
    return _features_of_region(image, mask, **given)


def _features_of_region(image: Path, mask: Path, out: Path, **options: Any) -> int:
    from GliomaGraderLib.io.output_files import check_spares, write_outputs
    from GliomaGraderLib.io.sheets import csv_text

    check_spares([image, mask, options.get("parameters")], [out])
    features = library.radiomics(image, mask, **options)
    text = csv_text([features]) if out.suffix.lower() == ".csv" else json.dumps(features, indent=1)
    with telling_notes():
        write_outputs(out.parent, {out.name: text})
    print(f"{len(features)} features: {out}")
    return 0


def _batch(**options: Any) -> int:
    with telling_notes(), progress_bar() as progress:
        rows = library.batch(**options, progress=progress)
    print(f"Check the outlines, the most doubtful first: {options['out'] / 'overview.html'}")
    return _print_counts(rows, options["out"] / "results.csv", Status)


def _train(**options: Any) -> int:
    with telling_notes(), progress_bar() as progress:
        metrics = library.train(**options, progress=progress)
    return _print_metrics(metrics, options["out"])


def _evaluate(**options: Any) -> int:
    with telling_notes(), progress_bar() as progress:
        metrics = library.evaluate(**options, progress=progress)
    return _print_metrics(metrics, options["out"])


def _predict(table: Path, model: str | None, out: Path) -> int:
    with telling_notes():
        return _print_counts(library.predict(table, model=model, out=out), out, Status)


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


def _print_counts(rows: list[dict[str, Any]], table: Path, always: Iterable[str] = ()) -> int:
    failed = [row for row in rows if row["status"] == Status.FAILED]
    for row in failed[:_MOST_FAILURES_SHOWN]:
        print(f"{row['id']} failed. {row['reason']}")
    counts = Counter(dict.fromkeys(always, 0))
    counts.update(row["status"] for row in rows)
    listed = ", ".join(f"{count} {status.replace('_', ' ')}" for status, count in counts.items())
    reviewed = sum(bool(row.get("reviewed")) for row in rows)
    print(listed + f"; {reviewed} reviewed" * bool(reviewed) + f": {table}")
    return FAILED if failed else 0


def _print_metrics(metrics: dict[str, Any], out: Path) -> int:
    from GliomaGraderLib.training.report import headline_rows, outline_rows

    for title, value in headline_rows(metrics)[1:] + outline_rows(metrics)[1:]:
        print(f"{title:28}{value}")
    print(
        f"{metrics['patients']} patients, {len(metrics['excluded'])} left out: "
        f"{out / 'report.html'}"
    )
    return 0
