"""LLVM's InstCombine and DAGCombiner, done by equality saturation.

Wherever IR is taken, a `str` is the text of a module, `bytes` are its text or its bitcode, and a `Path` is a file that
holds either. Where several modules are taken, a folder stands for all the `.ll` files under it.
"""

from __future__ import annotations

import html
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, Literal, TypeVar, Union

from eggcombine import _native, schema
from eggcombine._native import EggcombineError

__all__ = [
    "EggcombineError",
    "Options",
    "Report",
    "__version__",
    "bitcode",
    "check",
    "compare",
    "compile",
    "enumerate_rules",
    "explain",
    "generalize",
    "interactions",
    "mine",
    "optimize",
    "rules",
    "schema",
    "verify_rules",
    "vet",
]

__version__: str = _native.VERSION

_Input = Union[str, bytes, Path]
_Data = TypeVar("_Data")


@dataclass(frozen=True)
class Options:
    """The rules and the effort to work with. Each field is the command's option of that name."""

    rules: str | Path = ""
    """More rules: a `.rules` or `.ll` file, or text, which forms the family `added`."""
    only: Sequence[str] = ()
    disable: Sequence[str] = ()
    thorough: bool = False
    strict_undef: bool = False
    orders: Sequence[str] = ()
    """The orders of the worklist model. By default, all."""
    reverse: bool = False
    growth: bool = False
    against: str | None = None
    """A real optimiser to ask as well, such as `opt-22 -O2`."""
    only_added_rules: bool = False
    solver: str | None = None
    """The SMT solver to run. By default z3, cvc5 or bitwuzla, from the PATH."""
    no_solver: bool = False
    timeout: float = 4
    """The solver's seconds for each query."""

    @property
    def _rule_file(self) -> tuple[str, bytes]:
        return _source(self.rules, "added.rules")


_DEFAULTS = Options()


@dataclass(frozen=True, repr=False)
class Report(Generic[_Data]):
    """A result as data, as the command's text, and as the tables and pictures that Jupyter shows."""

    data: _Data
    text: str
    html: str

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return self.html


def optimize(ir: _Input, options: Options = _DEFAULTS) -> str:
    """The optimised module."""
    return _native.optimize(_source(ir), options)


def bitcode(ir: _Input) -> bytes:
    """The module as bitcode, made by `llvm-as`."""
    return _native.bitcode(_source(ir))


def compile(
    ir: _Input,
    target: str | Path | None = None,
    options: Options = _DEFAULTS,
    *,
    cpu: str | None = None,
    features: str = "",
    cost: Literal["balanced", "size", "latency", "throughput"] = "balanced",
    keep_going: bool = False,
    ignore_options: bool = False,
    assemble: bool = False,
) -> Report[schema.Code]:
    """Assembly, with each function's cost and whether it is optimal.

    The target is a triple such as `aarch64-linux-gnu`, the `Path` of a description, or by default the module's own.
    `features` are written as in `+bmi,-fma`. With `assemble`, the data also has an object, made by `llvm-mc`.
    """
    machine: dict[str, object] = {
        "triple": None if isinstance(target, Path) else target,
        "description": _source(target) if isinstance(target, Path) else None,
        "cpu": cpu,
        "features": features,
        "cost": cost,
        "keep_going": keep_going,
        "ignore_options": ignore_options,
    }
    data, assembled = _native.compile(_source(ir), machine, assemble, options)
    code: schema.Code = json.loads(data)
    code["object"] = assembled
    table = _table(code["functions"], "name", "cost", "optimality")
    return Report(code, code["assembly"], table + _listing(code["assembly"]))


def check(
    before: _Input,
    after: _Input | None = None,
    options: Options = _DEFAULTS,
    *,
    src: str | None = None,
    tgt: str | None = None,
    undef_inputs: bool = True,
    unroll: int = 4,
) -> Report[list[schema.Comparison]]:
    """Whether each function of `after` refines the one of its name in `before`, following loops for `unroll` rounds.

    With one module, or if `src` or `tgt` is given, the originals' names start with `src`, and the replacements' have
    `tgt` in its place.
    """
    _require(1 <= unroll <= 1000, "`unroll` must be from 1 to 1000")
    is_renamed = after is None or src is not None or tgt is not None
    names = ((src or "src").lstrip("@"), (tgt or "tgt").lstrip("@")) if is_renamed else None
    sources = _source(before), _source(before if after is None else after)
    return _report(_native.check(sources, names, undef_inputs, unroll, options))


def verify_rules(rules: str | Path | None = None, options: Options = _DEFAULTS) -> Report[list[schema.RuleReport]]:
    """Proves the text of rules or a file of them, with hints, or else those built-in rules that `options` leave."""
    reports = json.loads(_native.verify_rules(None if rules is None else _source(rules, "added.rules"), options))
    text = "\n".join(line for report in reports for line in _proof_lines(report))
    return Report(reports, text, _listing(text))


def enumerate_rules(
    operators: int = 2, limit: int = 50, options: Options = _DEFAULTS
) -> Report[list[schema.Generalization]]:
    """Rules for the terms of that many operators whose cheaper form the optimiser misses. 3 takes minutes."""
    _require(1 <= operators <= 3, "`operators` must be from 1 to 3")
    return _report(_native.enumerate_rules(operators, limit, options))


def rules(options: Options = _DEFAULTS) -> Report[list[schema.RuleEntry]]:
    """Every rule and decision procedure."""
    entries = json.loads(_native.rules(options))
    text = "\n".join(f"{entry['name']}: {entry['text']}" for entry in entries)
    return Report(entries, text, _table(entries, "name", "family", "kind", "text"))


def compare(*modules: _Input, options: Options = _DEFAULTS) -> Report[schema.Contest]:
    """Saturation beside each order of the worklist model."""
    return _report(_native.compare(_sources(modules), options))


def explain(
    ir: _Input, function: str = "src", options: Options = _DEFAULTS, *, replay: bool = False
) -> Report[schema.Explanation]:
    """The steps from a function to its result. With `replay`, each step is proved."""
    return _report(_native.explain(_source(ir), function, replay, options))


def interactions(
    *modules: _Input, focus: Iterable[str] = (), options: Options = _DEFAULTS
) -> Report[schema.Interactions]:
    """Which rules undo, enable or pre-empt which, and the loops of the worklist model, also on `modules`."""
    return _report(_native.interactions(list(focus), _sources(modules), options))


def mine(*modules: _Input, options: Options = _DEFAULTS) -> Report[list[schema.Improvement]]:
    """The improvements that remain in optimised modules, the most frequent first."""
    return _report(_native.mine(_sources(modules), options))


def generalize(ir: _Input, function: str = "src", options: Options = _DEFAULTS) -> Report[schema.Generalization]:
    """The general rule behind `@src` and `@tgt`, or behind `@src` alone. The text can be given as `Options.rules`."""
    return _report(_native.generalize(_source(ir), function, options))


def vet(fold: str | Path, *corpus: _Input, options: Options = _DEFAULTS) -> Report[list[schema.Vetting]]:
    """Whether a fold is sound, is new, loops and matters. It is the text of rules, or a `.rules` or `.ll` file."""
    return _report(_native.vet(_source(fold, "added.rules"), _sources(corpus), options))


def _require(holds: bool, message: str) -> None:
    if not holds:
        raise EggcombineError(message)


def _source(given: _Input, name: str = "<input>") -> tuple[str, bytes]:
    if isinstance(given, str):
        return name, given.encode()
    return (name, given) if isinstance(given, bytes) else (str(given), given.read_bytes())


def _sources(modules: Iterable[_Input]) -> list[tuple[str, bytes]]:
    def members(given: _Input) -> Iterable[_Input]:
        if isinstance(given, Path) and given.is_dir():
            return filter(Path.is_file, sorted(given.rglob("*.ll")))
        return [given]

    return [_source(member) for given in modules for member in members(given)]


def _proof_lines(report: schema.RuleReport) -> Iterable[str]:
    yield f"{report['name']}: {report['status'].replace('_', ' ')}"
    if found := report["counterexample"]:
        yield f"  {found['cause']}"
        yield from (f"  {name} = {value}" for name, value in found["inputs"])
        yield from (f"  before: {found['before']}", f"  after:  {found['after']}")
    yield from (f"  hint: {hint}" for hint in report["hints"])


def _report(native: tuple[str, str, str | None]) -> Report[_Data]:
    data, text, page = native
    return Report(json.loads(data), text, page or _listing(text))


def _listing(text: str) -> str:
    return f"<pre>{html.escape(text)}</pre>"


def _table(records: Sequence[Mapping[str, object]], *columns: str) -> str:
    def row(tag: str, cells: Iterable[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    body = "".join(row("td", (record[column] for column in columns)) for record in records)
    return f"<table>{row('th', columns)}{body}</table>"
