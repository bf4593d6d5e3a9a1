"""False alarms and catches against the threshold, as a small SVG."""

from collections.abc import Iterable
from html import escape
from math import floor, log10

import numpy as np

from sluicegate.tuning.thresholds import LOWEST_THRESHOLD, ScoreSample

_WIDTH, _HEIGHT = 760, 440
_LEFT, _RIGHT, _TOP, _BOTTOM = 80, 670, 84, 380
_POINTS = 141
_ALARM, _CATCH, _INK, _GRID = "#c2410c", "#1d4ed8", "#1f2937", "#e5e7eb"

Point = tuple[float, float]


def draw(
    sample: ScoreSample, fpr: float, now: float, chosen: float, title: str, nouns: tuple[str, str]
) -> str:
    """`nouns` name the rows that should pass, and those that should not."""
    thresholds = sorted({*np.linspace(LOWEST_THRESHOLD, 1, _POINTS).tolist(), chosen})
    rates = [sample.false_alarms(threshold) for threshold in thresholds]
    intervals = {rate: rate.interval for rate in set(rates)}
    lowest = floor(log10(1 / len(sample.benign)))
    highest = min(floor(log10(max(intervals[rates[0]][1], fpr))) + 1, 0)

    def height(rate: float) -> float:
        return _y((log10(max(rate, 10**lowest)) - lowest) / (highest - lowest))

    def curve(heights: Iterable[float]) -> list[Point]:
        return list(zip(map(_x, thresholds), heights, strict=True))

    parts = [f'<rect width="{_WIDTH}" height="{_HEIGHT}" fill="white"/>', _text(_LEFT, 26, title, "start")]
    for power in range(lowest, highest + 1):
        y = height(10**power)
        label = np.format_float_positional(10.0 ** (power + 2), trim="-") + "%"
        parts += _line([(_LEFT, y), (_RIGHT, y)], _GRID), _text(_LEFT - 8, y + 4, label, "end", _ALARM)
    parts += [_text(_x(tenth / 10), _BOTTOM + 20, f"{tenth / 10:g}") for tenth in range(3, 11)]
    parts.append(_text((_LEFT + _RIGHT) / 2, _BOTTOM + 44, "block threshold"))

    low, high = (curve(height(intervals[rate][side]) for rate in rates) for side in (0, 1))
    parts += (
        f'<polygon points="{_listed(low + high[::-1])}" fill="{_ALARM}" fill-opacity="0.15"/>',
        _line(curve(height(rate.value) for rate in rates), _ALARM),
        _line([(_LEFT, height(fpr)), (_RIGHT, height(fpr))], _ALARM, dashed=True),
        _text(_LEFT, 46, f"{nouns[0]} blocked, with its 95% interval and the target", "start", _ALARM),
    )
    if len(sample.attacks):
        parts += (
            _line(curve(_y(sample.caught(threshold).value) for threshold in thresholds), _CATCH),
            _text(_RIGHT, 46, f"{nouns[1]} blocked", "end", _CATCH),
            *(_text(_RIGHT + 8, _y(share) + 4, f"{share:.0%}", "start", _CATCH) for share in (0, 0.5, 1)),
        )
    marks = sorted([(now, "now"), (chosen, "fitted")])
    for (threshold, name), anchor, shift in zip(marks, ("end", "start"), (-3, 3), strict=True):
        x = _x(max(threshold, LOWEST_THRESHOLD))
        parts.append(_line([(x, _TOP), (x, _BOTTOM)], _INK, dashed=name == "now"))
        parts.append(_text(x + shift, _TOP - 10, f"{name} {threshold:g}", anchor))
    size = f'viewBox="0 0 {_WIDTH} {_HEIGHT}" font-family="sans-serif" font-size="13"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>\n"])


def _x(threshold: float) -> float:
    return _LEFT + (threshold - LOWEST_THRESHOLD) / (1 - LOWEST_THRESHOLD) * (_RIGHT - _LEFT)


def _y(share: float) -> float:
    return _BOTTOM - share * (_BOTTOM - _TOP)


def _listed(points: Iterable[Point]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)


def _line(points: Iterable[Point], colour: str, dashed: bool = False) -> str:
    dashes = ' stroke-dasharray="5 4"' if dashed else ""
    return f'<polyline points="{_listed(points)}" fill="none" stroke="{colour}" stroke-width="1.5"{dashes}/>'


def _text(x: float, y: float, text: str, anchor: str = "middle", colour: str = _INK) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" fill="{colour}">{escape(text)}</text>'
