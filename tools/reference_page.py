"""Write docs/python.md from the docstrings of the public names.

python -m tools.reference_page
"""

import ast
import inspect
import re
import textwrap
from pathlib import Path

import GliomaGraderLib

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "python.md"
_LOGIC = ROOT / "GliomaGrader" / "GliomaGraderModule" / "logic.py"
_WIDTH = 96
_HEAD = """\
# Python reference

[The recipes](console.md) show these calls at work. `python -m tools.reference_page` writes this
page from their docstrings.
"""

Definition = ast.FunctionDef | ast.ClassDef


def page() -> str:
    names = [name for name in GliomaGraderLib.__all__ if not name.startswith("_")]
    functions_first = sorted(names, key=lambda name: (name != "grade", name[0].isupper()))
    parts = [_HEAD, "## GliomaGraderLib\n"]
    for name in functions_first:
        file = Path(inspect.getfile(getattr(GliomaGraderLib, name)))
        parts.append(_entry(name, _definition(file, name)))
    logic = _definition(_LOGIC, "GliomaGraderLogic")
    parts += ["## GliomaGraderLogic, in Slicer\n", _described(logic)]
    parts += [
        _entry(f"logic.{method.name}", method)
        for method in logic.body
        if isinstance(method, ast.FunctionDef) and not method.name.startswith("_")
    ]
    return "\n".join(parts)


def _definition(file: Path, name: str) -> Definition:
    """From the source, since Slicer's side cannot be imported here."""
    body = ast.parse(file.read_text(encoding="utf-8")).body
    return next(node for node in body if isinstance(node, Definition) and node.name == name)


def _entry(title: str, node: Definition) -> str:
    if isinstance(node, ast.ClassDef):
        return f"### {title}\n\n{_described(node)}"
    for argument in (*node.args.args, *node.args.kwonlyargs):
        argument.annotation = None
    arguments = re.sub(r"^self(, )?", "", ast.unparse(node.args))
    call = textwrap.fill(f"{title}({arguments})", _WIDTH, subsequent_indent="    ")
    return f"### {title}\n\n```python\n{call}\n```\n\n{_described(node)}"


def _described(node: Definition) -> str:
    return "\n".join(map(_paragraph, (ast.get_docstring(node) or "").split("\n\n")))


def _paragraph(text: str) -> str:
    heading, _, rest = text.partition(":\n")
    body = textwrap.dedent(rest)
    if heading in ("Args", "Attributes"):
        items = (item.split(": ", 1) for item in re.split(r"\n(?=\S)", body))
        rows = "".join(f"| `{name}` | {' '.join(meaning.split())} |\n" for name, meaning in items)
        return f"| Name | Meaning |\n|---|---|\n{rows}"
    if heading == "Example":
        return f"```pycon\n{body}\n```\n"
    if heading in ("Returns", "Raises"):
        return f"**{heading}.** {' '.join(body.split())}\n"
    return f"{text}\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
