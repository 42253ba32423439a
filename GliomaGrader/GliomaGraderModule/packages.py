"""Installing Python packages at first use, with consent, leaving Slicer's own as they are."""

import contextlib
import subprocess
import tempfile
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from GliomaGraderLib.core.errors import InputError
from GliomaGraderModule import ROOT

_BUNDLED = {"numpy", "scipy", "simpleitk", "pydicom", "highdicom", "pillow", "vtk"}


def ensure(extra: str | None = None, *, agreed: bool = False) -> bool:
    """Whether anything had to be installed. Unless the user has `agreed`, they are asked."""
    import slicer.packaging

    if not (missing := _missing(extra)):
        return False
    pins = sorted(
        {f"{d.name}=={d.version}" for d in distributions() if (d.name or "").lower() in _BUNDLED}
    )
    # Under --testing, Slicer answers every question with yes.
    can_ask = slicer.util.mainWindow() is not None and not slicer.app.testingEnabled()
    if agreed or can_ask:
        _install(missing, pins, ask=not agreed)
    if missing := _missing(extra):
        arguments = [*map(str, missing), *pins]
        raise InputError(
            f"GliomaGrader needs Python packages that are not installed "
            f"({', '.join(each.name for each in missing)}). Accept when asked, or run this in the "
            f"Python console: slicer.util.pip_install({arguments!r}). Offline, put their wheels in "
            "a folder and add '--no-index', '--find-links', r'FOLDER' to that list."
        )
    return True


def _missing(extra: str | None) -> list[Any]:
    import slicer.packaging

    names = ["requirements.txt", *([f"requirements-{extra}.txt"] if extra else [])]
    return [
        requirement
        for name in names
        for requirement in slicer.packaging.load_requirements(ROOT / "Resources" / name)
        if not slicer.packaging.pip_check(requirement)
    ]


def _install(missing: list[Any], pins: list[str], *, ask: bool) -> None:
    """A refusal or a failure shows in what is still missing afterwards."""
    import slicer.packaging

    with (
        tempfile.TemporaryDirectory() as scratch,
        contextlib.suppress(RuntimeError, subprocess.CalledProcessError),
    ):
        constraints = Path(scratch, "constraints.txt")
        constraints.write_text("\n".join(pins), encoding="utf-8")
        slicer.packaging.pip_ensure(
            missing,
            constraints=constraints,
            requester="GliomaGrader",
            prompt_install=ask,
            prompt_restart=False,  # only the worker imports them, and it is started anew
            skip_in_testing=False,
        )
