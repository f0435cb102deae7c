"""LLVM's InstCombine and DAGCombiner, done by equality saturation.

Wherever IR is taken, a `str` is the text of a module and a `Path` is a file that holds one.
"""

from __future__ import annotations

import html
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from eggcombine import _native, schema
from eggcombine._native import EggcombineError

__all__ = [
    "EggcombineError",
    "Options",
    "Report",
    "compare",
    "compile",
    "explain",
    "generalize",
    "interactions",
    "mine",
    "optimize",
    "rules",
    "schema",
    "vet",
]

_Data = TypeVar("_Data")


@dataclass(frozen=True)
class Options:
    """The rules and the effort to work with. Each field is the command's option of that name."""

    rules: str = ""
    """The text of more rules. They form the family `added`."""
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


def optimize(ir: str | Path, options: Options = _DEFAULTS) -> str:
    """The optimised module."""
    return _native.optimize(_source(ir), options)


def compile(ir: str | Path, target: str, options: Options = _DEFAULTS) -> Report[schema.Code]:
    """Assembly for a triple such as `aarch64-linux-gnu`, with each function's cost and whether it is optimal."""
    assembly, results = _native.compile(_source(ir), target, options)
    functions = [schema.CompiledFunction(name=name, cost=cost, optimality=verdict) for name, cost, verdict in results]
    return Report({"assembly": assembly, "functions": functions}, assembly, _table(functions) + _listing(assembly))


def rules(options: Options = _DEFAULTS) -> Report[list[schema.RuleEntry]]:
    """Every rule and decision procedure."""
    entries = json.loads(_native.rules(options))
    return Report(entries, "\n".join(f"{entry['name']}: {entry['text']}" for entry in entries), _table(entries))


def compare(*modules: str | Path, options: Options = _DEFAULTS) -> Report[schema.Contest]:
    """Saturation beside each order of the worklist model."""
    return _report(_native.compare(_sources(modules), options))


def explain(
    ir: str | Path, function: str = "src", options: Options = _DEFAULTS, *, replay: bool = False
) -> Report[schema.Explanation]:
    """The steps from a function to its result. With `replay`, each step is proved."""
    return _report(_native.explain(_source(ir), function, replay, options))


def interactions(
    *modules: str | Path, focus: Iterable[str] = (), options: Options = _DEFAULTS
) -> Report[schema.Interactions]:
    """Which rules undo, enable or pre-empt which, and the loops of the worklist model, also on `modules`."""
    return _report(_native.interactions(list(focus), _sources(modules), options))


def mine(*modules: str | Path, options: Options = _DEFAULTS) -> Report[list[schema.Improvement]]:
    """The improvements that remain in optimised modules, the most frequent first."""
    return _report(_native.mine(_sources(modules), options))


def generalize(ir: str | Path, function: str = "src", options: Options = _DEFAULTS) -> Report[schema.Generalization]:
    """The general rule behind `@src` and `@tgt`, or behind `@src` alone. The text can be given as `Options.rules`."""
    return _report(_native.generalize(_source(ir), function, options))


def vet(fold: str | Path, *corpus: str | Path, options: Options = _DEFAULTS) -> Report[list[schema.Vetting]]:
    """Whether a fold is sound, is new, loops and matters. It is the text of rules, or a `.rules` or `.ll` file."""
    return _report(_native.vet(_source(fold, "added.rules"), _sources(corpus), options))


def _source(given: str | Path, name: str = "<input>") -> tuple[str, str]:
    return (name, given) if isinstance(given, str) else (str(given), given.read_text(encoding="utf-8"))


def _sources(modules: Iterable[str | Path]) -> list[tuple[str, str]]:
    return [_source(module) for module in modules]


def _report(native: tuple[str, str, str | None]) -> Report[_Data]:
    data, text, page = native
    return Report(json.loads(data), text, page or _listing(text))


def _listing(text: str) -> str:
    return f"<pre>{html.escape(text)}</pre>"


def _table(records: Sequence[Mapping[str, object]]) -> str:
    def row(tag: str, cells: Iterable[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    head = row("th", records[0] if records else ())
    return f"<table>{head}{''.join(row('td', record.values()) for record in records)}</table>"
