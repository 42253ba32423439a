import os
import tarfile
from pathlib import Path

import pytest
from hypothesis import settings

from GliomaGraderLib.grading.demo import synthetic_study
from Testing.helpers import ROOT, save_study

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def needs():
    """Skips a test whose prerequisite is absent; in CI, fails it."""

    def check(present, message):
        if not present:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(message)

    return check


@pytest.fixture(scope="session")
def data(needs):
    folder = Path(os.environ.get("GLIOMA_GRADER_DATA", ROOT.parent / "shared" / "data"))
    needs(folder.is_dir(), f"no patient data in {folder}; set GLIOMA_GRADER_DATA")
    return folder


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(scope="session")
def _phantom():
    return synthetic_study(spacing_mm=2)


@pytest.fixture
def phantom(_phantom):
    return dict(_phantom)


@pytest.fixture
def phantom_files(phantom, tmp_path):
    return save_study(phantom, tmp_path / "study")


@pytest.fixture(scope="session")
def archive(data, tmp_path_factory):
    root = tmp_path_factory.mktemp("dicom")

    def unpack(name):
        if not (root / name).exists():
            with tarfile.open(data / "dicom" / f"{name}.tar.xz") as packed:
                packed.extractall(root, filter="data")
        return root / name

    return unpack
