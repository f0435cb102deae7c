"""The Python module, and the notebooks that use it."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import eggcombine
from eggcombine import Options, schema

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"

MINIMUM = """
define i8 @"<b>"(i8 %x, i8 %y) {
  %c = icmp ult i8 %x, %y
  %r = select i1 %c, i8 %x, i8 %y
  ret i8 %r
}
"""


def test_optimize_takes_text_or_a_file(tmp_path: Path) -> None:
    file = tmp_path / "minimum.ll"
    file.write_text("\ufeff" + MINIMUM, encoding="utf-8")
    assert "@llvm.umin.i8" in eggcombine.optimize(MINIMUM)
    assert eggcombine.optimize(file) == eggcombine.optimize(MINIMUM)


def test_options_choose_the_rules() -> None:
    assert "select i1" in eggcombine.optimize(MINIMUM, Options(only=["abs"]))
    assert [entry["name"] for entry in eggcombine.rules(Options(only=["select-min"])).data] == ["select-min"]


def test_bad_input_says_where() -> None:
    with pytest.raises(eggcombine.EggcombineError, match="<input>:4:"):
        eggcombine.optimize(MINIMUM.replace("i1 %c", "i1 %d"))
    with pytest.raises(eggcombine.EggcombineError, match="no order is named"):
        eggcombine.compare(MINIMUM, options=Options(orders=["sideways"]))


def test_reports_have_the_fields_of_their_types_and_keep_names_as_text() -> None:
    contest, explanation = eggcombine.compare(MINIMUM), eggcombine.explain(MINIMUM, "<b>", replay=True)
    step = explanation.data["derivations"][0]["steps"][0]
    assert step["rules"] == ["select-min"] and step["replay"] == {"verdict": "proved"}
    assert set(step) == set(schema.Step.__annotations__)
    assert set(explanation.data) == set(schema.Explanation.__annotations__)
    assert set(contest.data["functions"][0]["orders"][0]) == set(schema.Ordered.__annotations__)
    assert "&lt;b&gt;" in contest.html and '"<b>"' not in contest.html


def test_mine_and_vet() -> None:
    assert [found["rules"] for found in eggcombine.mine(MINIMUM).data] == [["select-min"]]
    assert eggcombine.vet("halve: (sdiv ?x 2) => (ashr ?x 1)").data[0]["proof"]["status"] == "refuted"


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_notebook_runs_and_shows_html(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": NOTEBOOKS}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("text/html" in output.get("data", {}) for output in outputs)
