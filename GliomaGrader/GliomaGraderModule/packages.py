"""Installing Python packages at first use, with consent, leaving Slicer's own as they are."""

import subprocess
import tempfile
from importlib.metadata import distributions
from pathlib import Path

from GliomaGraderLib.core.errors import InputError
from GliomaGraderModule import ROOT

_BUNDLED = {"numpy", "scipy", "simpleitk", "pydicom", "highdicom", "pillow", "vtk"}


def ensure(extra: str | None = None) -> None:
    import slicer.packaging

    names = ["requirements.txt", *([f"requirements-{extra}.txt"] if extra else [])]
    needed = [
        r for name in names for r in slicer.packaging.load_requirements(ROOT / "Resources" / name)
    ]
    if not (missing := [r for r in needed if not slicer.packaging.pip_check(r)]):
        return
    pins = {f"{d.name}=={d.version}" for d in distributions() if (d.name or "").lower() in _BUNDLED}
    window = slicer.util.mainWindow() is not None
    with tempfile.TemporaryDirectory() as scratch:
        constraints = Path(scratch, "constraints.txt")
        constraints.write_text("\n".join(sorted(pins)), encoding="utf-8")
        try:
            if not window:
                raise RuntimeError("There is no window in which to ask.")
            slicer.packaging.pip_ensure(missing, constraints=constraints, requester="GliomaGrader")
        except (RuntimeError, subprocess.CalledProcessError) as error:
            listed = " ".join(requirement.name for requirement in missing)
            raise InputError(
                f"GliomaGrader needs Python packages that were not installed ({listed}): "
                "accept when "
                f'asked, or run slicer.util.pip_install("{listed}") in the Python console; '
                "offline, "
                'put their wheels in a folder and add "--no-index --find-links FOLDER".'
            ) from error
