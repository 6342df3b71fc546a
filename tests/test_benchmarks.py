import ast
import re
import sys
from pathlib import Path
from unittest.mock import MagicMock

import pytest

FOLDER = Path(__file__).parents[1] / "benchmarks"
TEXTS = {path.name: path.read_text("utf-8") for path in sorted(FOLDER.glob("*.py"))}


@pytest.mark.parametrize("name", TEXTS)
def test_all_that_a_benchmark_imports_is_there(name, monkeypatch):
    # But for the peer, deepinv, which is installed apart.
    for peer in {"deepinv", *re.findall(r"from (deepinv[\w.]*) import", "".join(TEXTS.values()))}:
        monkeypatch.setitem(sys.modules, peer, MagicMock())
    monkeypatch.syspath_prepend(FOLDER)
    nodes = ast.walk(ast.parse(TEXTS[name]))
    imports = [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    exec(compile(ast.Module(imports, []), name, "exec"), {})
