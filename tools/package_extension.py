"""Write the archive that Slicer's "Install from file" accepts. Needs the standard library only."""

import argparse
import json
import re
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
NAME = "GliomaGrader"
_SHIPPED = {
    ROOT / NAME: ("**/*.py",),
    ROOT: (
        *(
            f"{NAME}Lib/**/*.{kind}"
            for kind in ("py", "css", "html", "js", "json", "onnx", "npz", "typed")
        ),
        "Resources/Icons/*.png",
        "Resources/*.txt",
    ),
}


def shipped_files() -> dict[str, Path]:
    """By their paths within Slicer's folder of scripted modules."""
    return {
        path.relative_to(base).as_posix(): path
        for base, patterns in _SHIPPED.items()
        for pattern in patterns
        for path in sorted(base.glob(pattern))
    }


def description() -> str:
    cmake = (ROOT / "CMakeLists.txt").read_text(encoding="utf-8")
    fields = {
        key.lower(): value for key, value in re.findall(r'set\(EXTENSION_(\w+) "(.*)"\)', cmake)
    }
    entry = json.loads((ROOT / f"{NAME}.json").read_text(encoding="utf-8"))
    source = {"scm": "git", "scmurl": entry["scm_url"], "scmrevision": entry["scm_revision"]}
    fields = source | fields | {"category": entry["category"], "enabled": "1"}
    return "".join(f"{key} {value}\n" for key, value in fields.items())


def package(out: Path, slicer_version: str, macos_revision: str | None = None) -> Path:
    top = f"{NAME}-Slicer-{slicer_version}" + (f"-macos-{macos_revision}" if macos_revision else "")
    prefix = (
        f"{top}/Slicer.app/Contents/Extensions-{macos_revision}/{NAME}" if macos_revision else top
    )
    modules = f"{prefix}/lib/Slicer-{slicer_version}/qt-scripted-modules"
    share = f"{prefix}/share/Slicer-{slicer_version}"
    out.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(archive := out / f"{top}.zip", "w", zipfile.ZIP_DEFLATED) as bundle:
        bundle.writestr(f"{share}/{NAME}.s4ext", description())
        bundle.write(ROOT / "LICENSE.txt", f"{share}/{NAME}-LICENSE.txt")
        for name, path in shipped_files().items():
            bundle.write(path, f"{modules}/{name}")
    return archive


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--slicer-version", default="5.12", metavar="MAJOR.MINOR")
    parser.add_argument(
        "--macos-revision", metavar="N", help="slicer.app.revision; makes the macOS layout"
    )
    arguments = parser.parse_args()
    print(package(arguments.out, arguments.slicer_version, arguments.macos_revision))


if __name__ == "__main__":
    main()
