"""The `when:` language of session rules: Python's syntax, checked at load and turned into closures."""

import ast
import operator
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

from sluicegate.core.settings import unknown

Features = Mapping[str, Any]
Term = Callable[[Features], Any]

MAX_LENGTH = 1000
MAX_PARTS = 200
MAX_NUMBER = 1e15

NUMBERS = (
    "refusals",
    "input_classifier_hits",
    "output_classifier_hits",
    "input_tokens",
    "tenant_p99",
    "turns",
    "trajectory_score",
    "output_score",
    "output_cut",
)
SERIES = ("input_classifier_score", "harm_score")  # one value for each turn, oldest first
SIGNATURE_FAMILIES = (
    "chat_template",
    "encoded_input",
    "encoded_output",
    "extraction",
    "fake_turns",
    "indirect",
    "persona",
    "rule_reset",
)
COSINE = "max_cosine(prompt, refused_prompts)"


def slope(values: Sequence[float]) -> float:
    """The least-squares change for each turn. Rounded, so that a flat series never seems to rise."""
    count = len(values)
    if count < 2:
        return 0.0
    middle = (count - 1) / 2
    moment = sum((position - middle) * value for position, value in enumerate(values))
    return round(12 * moment / (count * (count * count - 1)), 9)


_SUMMARIES: dict[str, Callable[[Sequence[float]], float]] = {"slope": slope, "peak": max, "sum": sum}
_EXTREMES = {"max": max, "min": min}
_UNARY: dict[type, Callable[[Any], Any]] = {ast.Not: operator.not_, ast.USub: operator.neg}
_BINARY: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: lambda left, right: left / right if right else 0.0,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}


@lru_cache(maxsize=4096)
def compile_condition(source: str) -> Term:
    """Raises ValueError for any mistake, so that evaluating the condition later cannot fail."""
    if len(source) > MAX_LENGTH:
        raise ValueError(f"a condition can have at most {MAX_LENGTH} characters")
    try:
        tree = ast.parse(" ".join(source.split()), mode="eval")
    except SyntaxError as error:
        raise ValueError(f"not a valid condition: {error.msg}") from None
    except (MemoryError, RecursionError):  # Python's parser raises these for deep nesting
        raise ValueError("not a valid condition: it is nested too deeply") from None
    if sum(isinstance(node, ast.expr) for node in ast.walk(tree)) > MAX_PARTS:
        raise ValueError(f"a condition can have at most {MAX_PARTS} parts")
    return _term(tree.body)


def checked_condition(source: str) -> str:
    compile_condition(source)
    return source


def _term(node: ast.expr) -> Term:
    match node:
        case ast.Constant(value=int() | float() as number):
            if number > MAX_NUMBER:
                raise ValueError(f"a number is too large: the limit is {MAX_NUMBER:g}")
            constant = float(number)
            return lambda _: constant
        case ast.Name(id=name) if name in SERIES:
            return lambda features: features[name][-1]
        case ast.Name() | ast.Attribute():
            families = [f"signature_hits.{family}" for family in SIGNATURE_FAMILIES]
            return operator.itemgetter(_known(ast.unparse(node), [*NUMBERS, *SERIES, *families], "name"))
        case ast.BoolOp(op=op, values=values):
            return _joined([_term(value) for value in values], settled_by=isinstance(op, ast.Or))
        case ast.UnaryOp(op=op, operand=operand) if type(op) in _UNARY:
            apply, inner = _UNARY[type(op)], _term(operand)
            return lambda features: apply(inner(features))
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _BINARY:
            return _binary(op, left, right)
        case ast.Compare(left=left, ops=ops, comparators=rest) if all(type(op) in _BINARY for op in ops):
            links = [_binary(op, *pair) for op, pair in zip(ops, pairwise([left, *rest]), strict=True)]
            return _joined(links, settled_by=False)
        case ast.Call(func=ast.Name(id=name)):
            return _call(_known(name, [*_SUMMARIES, *_EXTREMES, "max_cosine"], "function"), node)
    raise ValueError(
        f"`{ast.unparse(node)}` is not allowed: use names, numbers, + - * /, comparisons, and, or, not"
    )


def _known(name: str, valid: Sequence[str], kind: str) -> str:
    if name not in valid:
        raise ValueError(unknown(kind, name, valid))
    return name


def _binary(op: ast.AST, left: ast.expr, right: ast.expr) -> Term:
    apply, first, second = _BINARY[type(op)], _term(left), _term(right)
    if isinstance(right, ast.Constant):  # the usual case; it saves a call
        constant = second({})
        return lambda features: apply(first(features), constant)
    return lambda features: apply(first(features), second(features))


def _joined(terms: list[Term], settled_by: bool) -> Term:
    """`and` and `or`, which short-circuit as in Python."""

    def joined(features: Features) -> bool:
        for term in terms:
            if bool(term(features)) is settled_by:
                return settled_by
        return not settled_by

    return terms[0] if len(terms) == 1 else joined


def _call(name: str, call: ast.Call) -> Term:
    if name in _SUMMARIES:
        return _summary(name, call)
    if name in _EXTREMES:
        if len(call.args) < 2 or call.keywords:
            raise ValueError(f"`{name}` takes two or more numbers; `peak` gives a score's highest value")
        pick, terms = _EXTREMES[name], [_term(argument) for argument in call.args]
        return lambda features: pick([term(features) for term in terms])
    if ast.unparse(call) != COSINE:
        raise ValueError(f"expected `{COSINE}`")
    return operator.itemgetter(COSINE)


def _summary(name: str, call: ast.Call) -> Term:
    keywords = [keyword.value if keyword.arg == "last_n" else None for keyword in call.keywords]
    match [*call.args, *keywords]:
        case [ast.Name(id=series)]:
            last_n = 0
        case [ast.Name(id=series), ast.Constant(value=int(last_n))] if last_n > 0:
            pass
        case _:
            raise ValueError(f"expected a call such as `{name}({SERIES[0]}, last_n=8)`")
    _known(series, SERIES, "score")
    summarise = _SUMMARIES[name]
    return lambda features: summarise(features[series][-last_n:])
