"""Measures, their targets, and the Markdown tables that show them."""

from collections.abc import Iterable, Sequence
from math import isnan, nan
from statistics import fmean
from typing import Literal, NamedTuple, Self

from sluicegate.tuning.rates import Rate, percent


class Confusion(NamedTuple):
    caught: Rate  # of the positives
    false_alarms: Rate  # of the negatives

    @classmethod
    def of(cls, truths: Iterable[bool], predictions: Iterable[bool]) -> Self:
        pairs = list(zip(truths, predictions, strict=True))
        return cls(
            *(Rate.of(predicted for truth, predicted in pairs if truth == side) for side in (True, False))
        )

    @property
    def counts(self) -> str:
        caught, alarms = self
        return f"{caught.hits:,}/{caught.total:,} caught, {alarms.hits:,}/{alarms.total:,} false"

    @property
    def f1(self) -> float:
        caught, false_alarms = self
        return 2 * caught.hits / (caught.hits + caught.total + false_alarms.hits) if caught.total else nan


def total(rates: Iterable[Rate]) -> Rate:
    return Rate(*map(sum, zip(*rates, strict=True)))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(cells: Iterable[object]) -> str:
        # Names come from the user's corpus, and must stay text.
        escaped = (str(cell).replace("|", "\\|").replace("<", "&lt;").replace("\n", " ") for cell in cells)
        return f"| {' | '.join(escaped)} |"

    return "\n".join([line(header), "|" + "---|" * len(header), *map(line, rows)])


def mean(values: Iterable[float]) -> float:
    """The mean of the values that could be measured."""
    known = [value for value in values if not isnan(value)]
    return fmean(known) if known else nan


class Target(NamedTuple):
    measure: str
    value: Rate | float
    bound: Literal["≥", "≤"]
    goal: float
    form: str = ""  # how to write the numbers, unless as percentages
    basis: str = ""  # what the value was measured on, unless it is a rate

    def cells(self) -> list[str]:
        value = self.value.value if isinstance(self.value, Rate) else self.value
        write = self.form.format if self.form else percent
        goal = f"{self.bound} {self.form.format(self.goal) if self.form else f'{100 * self.goal:g}%'}"
        if isnan(value):
            return [self.measure, "no rows", goal, "not measured"]
        shown = str(self.value) if isinstance(self.value, Rate) else write(value)
        met = value >= self.goal if self.bound == "≥" else value <= self.goal
        return [
            self.measure,
            f"{shown} ({self.basis})" if self.basis else shown,
            goal,
            "yes" if met else "**no**",
        ]


class Curves(NamedTuple):
    """Scores for ROC curves: each group of positives against the same negatives."""

    positives: dict[str, list[float]]
    negatives: list[float]
    negatives_name: str


class ReportSection(NamedTuple):
    """One part of the report."""

    title: str
    targets: list[Target]
    body: list[str]  # paragraphs and tables
    curves: Curves | None = None
    appendix: str | None = None  # a long table
