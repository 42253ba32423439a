"""The layout of small charts, which a template draws as SVG."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

Curve = tuple[Sequence[float], Sequence[float]]
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#555555")
_WIDTH = 340
_HEIGHT = 220
# The edges of the plot, within the margins that hold its labels.
_LEFT = 44
_RIGHT = _WIDTH - 14
_TOP = 22
_BOTTOM = _HEIGHT - 34
_BOX_LEFT = 112
_BOX_ROW = 17


@dataclass(frozen=True)
class Line:
    points: list[tuple[float, float]]
    colour: str
    width: float = 1


@dataclass(frozen=True)
class Label:
    x: float
    y: float
    text: str
    anchor: str | None = "middle"
    colour: str | None = None
    transform: str | None = None


@dataclass(frozen=True)
class Chart:
    description: str
    lines: list[Line]
    labels: list[Label]
    width: int = _WIDTH
    height: int = _HEIGHT


@dataclass(frozen=True)
class _Axes:
    x_ticks: list[float]  # from 0
    y_ticks: list[float]

    def place(self, x: float, y: float) -> tuple[float, float]:
        across = x / self.x_ticks[-1]
        down = (self.y_ticks[-1] - y) / (self.y_ticks[-1] - self.y_ticks[0])
        return round(_LEFT + across * (_RIGHT - _LEFT), 1), round(_TOP + down * (_BOTTOM - _TOP), 1)

    def points(self, curve: Curve) -> list[tuple[float, float]]:
        return [self.place(x, y) for x, y in zip(*curve, strict=True)]

    def tick_labels(self) -> list[Label]:
        below = [Label(self.place(x, 0)[0], _BOTTOM + 13, f"{x:g}") for x in self.x_ticks]
        beside = [Label(_LEFT - 4, self.place(0, y)[1] + 3, f"{y:g}", "end") for y in self.y_ticks]
        return below + beside


def line_chart(
    curves: Mapping[str, Curve], x_title: str, y_title: str, *, unit_square: bool = False
) -> Chart | None:
    """None without curves. A `unit_square` runs from 0 to 1 and shows its diagonal."""
    if not curves:
        return None
    lines = [Line([(_LEFT, _TOP), (_LEFT, _BOTTOM), (_RIGHT, _BOTTOM)], "#666")]
    if unit_square:
        axes = _Axes(_ticks(0, 1), _ticks(0, 1))
        lines.append(Line(axes.points(([0, 1], [0, 1])), "#ccc"))
    else:
        xs = [x for curve in curves.values() for x in curve[0]]
        ys = [y for curve in curves.values() for y in curve[1]]
        axes = _Axes(_ticks(0, max(xs)), _ticks(min(0, *ys), max(ys)))
    labels = axes.tick_labels()
    legend_x = _LEFT
    for (name, curve), colour in zip(curves.items(), cycle(PALETTE)):
        lines.append(Line(axes.points(curve), colour, width=1.6))
        labels.append(Label(legend_x, 11, name, anchor=None, colour=colour))
        legend_x += 6 * len(name) + 10
    labels.append(Label((_LEFT + _WIDTH) / 2, _HEIGHT - 4, x_title))
    labels.append(Label(-_HEIGHT / 2, 10, y_title, transform="rotate(-90)"))
    return Chart(f"{y_title} against {x_title}", lines, labels)


def box_chart(groups: Mapping[str, Mapping[str, Any]], value: float, title: str) -> Chart:
    """A row for each group's five `percentiles`, and a line through all of them at `value`."""
    spanned = [value, *(each for group in groups.values() for each in group["percentiles"])]
    ticks = _ticks(min(spanned), max(spanned))
    bottom = _TOP + _BOX_ROW * len(groups)

    def x_of(number: float) -> float:
        share = (number - ticks[0]) / (ticks[-1] - ticks[0])
        return round(_BOX_LEFT + share * (_RIGHT - _BOX_LEFT), 1)

    lines = [Line([(_BOX_LEFT, bottom), (_RIGHT, bottom)], "#666")]
    labels = [Label(x_of(tick), bottom + 13, f"{tick:g}") for tick in ticks]
    for row, (name, group) in enumerate(groups.items()):
        y = _TOP + _BOX_ROW * (row + 0.5)
        lowest, low, median, high, highest = map(x_of, group["percentiles"])
        lines += [
            Line([(lowest, y), (highest, y)], "#555"),
            Line([(low, y), (high, y)], "#9cc4de", width=10),
            Line([(median, y - 5), (median, y + 5)], "#1b1f24", width=1.6),
        ]
        labels.append(Label(_BOX_LEFT - 6, y + 3, f"{name} ({group['patients']})", "end"))
    lines.append(Line([(x_of(value), _TOP - 6), (x_of(value), bottom)], PALETTE[1], width=2))
    anchor = "end" if x_of(value) > (_BOX_LEFT + _RIGHT) / 2 else "start"
    labels.append(Label(x_of(value), _TOP - 10, f"This patient: {value:.2f}", anchor, PALETTE[1]))
    labels.append(Label((_BOX_LEFT + _RIGHT) / 2, bottom + 28, title))
    return Chart(f"{title}: {value:.2f}, beside graded patients", lines, labels, height=bottom + 34)


def _ticks(low: float, high: float) -> list[float]:
    """Round values that span the range in at most seven steps."""
    span = max(high - low, 1e-9)
    power = 10 ** math.floor(math.log10(span / 7))
    step = next(factor * power for factor in (1, 2, 5, 10) if span / (factor * power) <= 7)
    first = math.floor(low / step)
    return [n * step for n in range(first, max(math.ceil(high / step - 1e-9), first + 1) + 1)]
