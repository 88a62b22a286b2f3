"""Every public name has a docstring and a place in the docs."""

import ast
import inspect
import itertools
import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
MODULES = runpy.run_path(str(ROOT / "tests/compatibility/surface.py"))["public_modules"]()
DOCS = "\n".join(path.read_text("utf-8") for path in ROOT.glob("docs/*.md"))
WORDS_IN_CODE = set(re.findall(r"\w+", " ".join(re.findall(r"(?s)```.*?```|`[^`]+`", DOCS))))
each_module = pytest.mark.parametrize("module", MODULES, ids=[module.__name__ for module in MODULES])


def has_docstring(module, name):
    """Follows imports to the definition. A constant or a type alias is documented by the string after it."""
    body = ast.parse(inspect.getsource(module)).body
    for node, following in itertools.pairwise([*body, None]):
        if isinstance(node, ast.ImportFrom) and name in (alias.name for alias in node.names):
            return has_docstring(__import__(node.module, fromlist=[name]), name)
        if getattr(node, "name", None) == name:
            return bool(ast.get_docstring(node))
        if name in (getattr(each, "id", None) for each in getattr(node, "targets", [getattr(node, "target", None)])):
            return isinstance(following, ast.Expr) and isinstance(following.value, ast.Constant)
    return bool(getattr(module, name).__doc__)  # Imported on first use.


@each_module
def test_every_public_name_has_a_docstring(module):
    assert [name for name in module.__all__ if not has_docstring(module, name)] == []


@each_module
def test_every_public_name_is_in_the_docs(module):
    assert [name for name in module.__all__ if name not in WORDS_IN_CODE] == []
