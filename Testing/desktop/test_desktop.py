import ast
import re
from pathlib import Path

import pytest

from Testing.helpers import ROOT

_SOURCE = ast.parse(Path(__file__).with_name("scenarios.py").read_text(encoding="utf-8"))
SCENARIOS = [
    node.name
    for node in _SOURCE.body
    if isinstance(node, ast.FunctionDef) and not node.name.startswith("_")
]


def test_the_self_test_passes_under_testing(desktop):
    """First, so that on a clean machine it has to install its packages."""
    code = "import GliomaGrader; GliomaGrader.GliomaGraderTest().runTest()"
    options = ("--testing", "--additional-module-paths", ROOT / "GliomaGrader")
    assert desktop.run(code, *options) == 0, desktop.log()


def test_the_unattended_recipe_ends_also_on_an_error(installed):
    recipe = re.search(r"Slicer (--.*) run\.py", (ROOT / "docs/console.md").read_text("utf-8"))
    (installed.folder / "run.py").write_text(
        "from GliomaGrader import GliomaGraderLogic\nGliomaGraderLogic().load_study('absent')"
    )
    assert installed.start(*recipe[1].split(), "run.py").wait(120) != 0
    assert "absent does not exist" in installed.log()


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario(scenario, name):
    if failure := scenario(name):
        pytest.fail(failure, pytrace=False)
