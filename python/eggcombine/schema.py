"""The types of the reports' data. They are those of the commands' JSON, which docs/json.md describes."""

from __future__ import annotations

from typing import Any, Literal, TypedDict


class Verdict(TypedDict, total=False):
    verdict: Literal["proved", "refuted", "undecided"]
    why: str | dict[str, Any]


class Comparison(Verdict, total=False):
    before: str
    after: str
    rounds: int


class Counterexample(TypedDict):
    cause: str
    inputs: list[list[str]]
    before: str
    after: str


class RuleReport(TypedDict):
    name: str
    family: str
    line: int
    text: str
    has_floats: bool
    status: Literal["proved", "proved_over_reals", "tested", "timed_out", "unchecked", "never_applies", "refuted"]
    proved: list[str]
    unproved: list[str]
    failed_case: str | None
    counterexample: Counterexample | None
    hints: list[str]
    seconds: float


class RuleEntry(TypedDict):
    name: str
    family: str
    kind: Literal["one_way", "two_way", "choice", "procedure"]
    text: str


class CompiledFunction(TypedDict):
    name: str
    cost: float
    optimality: str


class Code(TypedDict):
    assembly: str
    functions: list[CompiledFunction]
    warnings: list[str]
    skipped: list[str]
    object: bytes | None


class Combined(TypedDict):
    cost: int
    ir: str


class Ordered(Combined):
    order: str
    visits: int
    iterations: int
    steps: list[str]
    loops: list[list[str]]
    reached_fixpoint: bool


class FunctionResults(TypedDict):
    file: str
    name: str
    input: Combined
    saturation: Combined
    rules: list[str]
    orders: list[Ordered]
    reference: Combined | None


class Tally(TypedDict):
    rival: str
    cost: int
    our_cost: int
    wins: int
    ties: int
    losses: int


class Contest(TypedDict):
    functions: list[FunctionResults]
    totals: list[Tally]
    timed_out: list[str]


class Step(TypedDict):
    rules: list[str]
    kind: Literal["forward", "backward", "joint", "choice", "clean_up"]
    after: str
    change: int
    replay: Verdict | None
    is_lacking: bool


class Derivation(TypedDict):
    before: str
    cost: int
    reference_cost: int | None
    steps: list[Step]


class NearMiss(TypedDict):
    value: str
    rule: str
    text: str
    needs: str


class FailedGuard(TypedDict):
    rule: str
    text: str
    guard: str


class Goal(TypedDict):
    name: str
    cost: int
    refinement: Verdict
    is_derived: bool
    derivation: Derivation | None
    failed_guards: list[FailedGuard]


class Explanation(TypedDict):
    function: str
    input: Combined
    result: Combined
    orders: list[list[str | int]]
    derivations: list[Derivation]
    goal: Goal | None
    near_misses: list[NearMiss]


class Interaction(TypedDict):
    rule: str
    relation: Literal["undoes", "enables", "preempts"]
    other: str
    witness: str


class Cycle(TypedDict):
    rules: list[str]
    needs_growth: bool
    needs_isolation: bool
    input: str


class Interactions(TypedDict):
    interactions: list[Interaction]
    cycles: list[Cycle]
    untried: list[str]


class Occurrence(TypedDict):
    file: str
    function: str
    value: str | None


class Generalization(TypedDict):
    proof: RuleReport
    example: str
    is_generic: bool
    coverage: float | None
    shortfalls: list[str]


class Improvement(TypedDict):
    shape: str
    rules: list[str]
    saving: int
    reproducer: str
    proof: Verdict
    rule: Generalization | None
    alive: str
    lit: str
    is_undone: bool
    occurrences: list[Occurrence]


class KeptFlag(TypedDict):
    operator: str
    flag: str
    is_inherited: bool


class CorpusEffect(TypedDict):
    functions: int
    smaller: list[str]
    larger: list[str]


class Vetting(TypedDict):
    proof: RuleReport
    refinement: Verdict | None
    flags: list[KeptFlag]
    derived_by: list[str] | None
    is_tried: bool
    cycles: list[Cycle]
    effect: CorpusEffect
