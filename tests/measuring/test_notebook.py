from pathlib import Path

import nbformat
import pytest

NOTEBOOK = Path(__file__).parents[2] / "docs/inspection.ipynb"


def test_the_notebook_runs_and_finds_what_it_put_in(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    notebook, names = nbformat.read(NOTEBOOK, as_version=4), {}
    nbformat.validate(notebook)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            exec(compile(cell.source, NOTEBOOK.name, "exec"), names)
    assert abs(names["window"].mean - 0.6) < 3 * names["window"].error < 0.05
    assert names["hole"].diameter_mm == pytest.approx(4, abs=0.1)
    assert names["width"].length_mm == pytest.approx(11, abs=0.15)
    assert names["change"].spots[0].centre_mm == pytest.approx((2.9, 2.2), abs=0.6)
    for shown in (names["runs"]["good"], names["good"], names["change"], names["fit"]):
        assert len(repr(shown)) < 400
        assert shown._repr_png_().startswith(b"\x89PNG")
