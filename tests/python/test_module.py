"""The Python module, and the notebooks that use it."""

import importlib.metadata
import os
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import eggcombine
from eggcombine import Options, schema

ROOT = Path(__file__).parents[2]
NOTEBOOKS = ROOT / "notebooks"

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


def test_version_is_that_of_the_package() -> None:
    assert eggcombine.__version__ == importlib.metadata.version("eggcombine")


def test_bitcode_and_folders_are_read(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    bitcode = eggcombine.bitcode(MINIMUM)
    (tmp_path / "inner").mkdir()
    (tmp_path / "minimum.bc").write_bytes(bitcode)
    for name in ["b.ll", "inner/c.ll", "a.ll"]:
        (tmp_path / name).write_text(MINIMUM)
    assert bitcode.startswith(b"BC") and "@llvm.umin.i8" in eggcombine.optimize(tmp_path / "minimum.bc")
    files = [Path(function["file"]).name for function in eggcombine.compare(tmp_path, bitcode).data["functions"]]
    assert files == ["a.ll", "b.ll", "c.ll", "<input>"]
    monkeypatch.setenv("LLVM_DIS", str(tmp_path / "missing"))
    with pytest.raises(eggcombine.EggcombineError, match="cannot read bitcode"):
        eggcombine.optimize(bitcode)


def test_check_proves_and_refutes() -> None:
    better = eggcombine.optimize(MINIMUM)
    assert eggcombine.check(MINIMUM, better).data == [{"before": '"<b>"', "after": '"<b>"', "verdict": "proved"}]
    pair = "define i8 @src(i8 %x) {\n%r = mul i8 %x, 2\nret i8 %r\n}\n"
    pair += "define i8 @tgt(i8 %x) {\n%r = add i8 %x, %x\nret i8 %r\n}\n"
    assert eggcombine.check(pair).text.startswith("@src => @tgt: refuted")
    assert eggcombine.check(pair, undef_inputs=False).data[0]["verdict"] == "proved"
    assert eggcombine.check(pair, src="tgt", tgt="src").data[0]["verdict"] == "proved"
    with pytest.raises(eggcombine.EggcombineError, match="unroll"):
        eggcombine.check(pair, unroll=0)


def test_rules_are_proved_or_refuted() -> None:
    rules = "halve: (sdiv ?x 2) => (ashr ?x 1)\ndouble: (add ?x ?x) => (mul ?x 2)"
    report = eggcombine.verify_rules(rules)
    assert {rule["name"]: rule["status"] for rule in report.data} == {"halve": "refuted", "double": "proved"}
    assert set(report.data[0]) == set(schema.RuleReport.__annotations__) and "  before: " in report.text
    assert [rule["name"] for rule in eggcombine.verify_rules(options=Options(only=["select-min"])).data] == [
        "select-min"
    ]
    [sampled] = eggcombine.verify_rules("twice: (fmul ?x 2.0) => (fadd ?x ?x)", Options(no_solver=True)).data
    assert sampled["status"] == "tested"
    for options, message in [(Options(solver="no-such-solver"), "no-such-solver"), (Options(timeout=0), "above 0")]:
        with pytest.raises(eggcombine.EggcombineError, match=message):
            eggcombine.verify_rules(rules, options)


def test_learnt_rules_work_alone(tmp_path: Path) -> None:
    file = tmp_path / "learnt.rules"
    file.write_text(eggcombine.generalize(MINIMUM, "<b>").text)
    wider = MINIMUM.replace("i8", "i32")
    assert "umin" not in eggcombine.optimize(wider, Options(only_added_rules=True))
    assert "@llvm.umin.i32" in eggcombine.optimize(wider, Options(rules=file, only_added_rules=True))
    [found] = eggcombine.enumerate_rules(1, 1, Options(only_added_rules=True)).data
    assert found["proof"]["status"] == "proved"


def test_compile_takes_what_the_command_takes() -> None:
    clear = "define i64 @f(i64 %x, i64 %y) {\n%n = xor i64 %y, -1\n%r = and i64 %x, %n\nret i64 %r\n}\n"
    x86 = 'target triple = "x86_64-linux-gnu"\n'
    plain = eggcombine.compile(x86 + clear, assemble=True).data
    assert "andn" not in plain["assembly"] and (plain["object"] or b"").startswith(b"\x7fELF")
    assert set(plain) == set(schema.Code.__annotations__)
    assert "andn" in eggcombine.compile(x86 + clear, cpu="haswell").text
    assert "andn" in eggcombine.compile(clear, "x86_64-linux-gnu", features="+bmi").text
    assert eggcombine.compile(x86 + clear, cost="size").data["functions"] != plain["functions"]
    assert "uabd " in eggcombine.compile(ROOT / "docs/examples/dsp.ll", ROOT / "docs/examples/dsp.target").text
    unknown = "define void @g() {\ncall void @llvm.nothing.known()\nret void\n}\n"
    [skipped] = eggcombine.compile(x86 + clear + unknown, keep_going=True).data["skipped"]
    assert "`g`" in skipped
    with pytest.raises(eggcombine.EggcombineError, match="no processor named"):
        eggcombine.compile(x86 + clear, cpu="abacus")


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_notebook_runs_and_shows_html(path: Path) -> None:
    """With `BLESS=1`, the notebook is saved with its new outputs."""
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, record_timing=False, resources={"metadata": {"path": NOTEBOOKS}}).execute()
    if os.environ.get("BLESS"):
        notebook.metadata.language_info = {"name": "python"}
        for cell in filter(lambda cell: "outputs" in cell, notebook.cells):
            # Warnings name the paths of this machine.
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
        nbformat.write(notebook, path)
    for version in [notebook, nbformat.read(path, as_version=4)]:
        outputs = [output for cell in version.cells for output in cell.get("outputs", [])]
        assert any("text/html" in output.get("data", {}) for output in outputs)
