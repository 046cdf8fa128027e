"""A task as the paper's Figure 1 has it: states, transitions and the chances of a win.

Each chance stands on a line of its own in its state's box, from which its arrow starts. So no
label lies among the arrows, however many there are. Lengths are in inches, and y runs downward.
"""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import mean
from typing import Any

from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import PathPatch, Polygon, Rectangle
from matplotlib.path import Path
from matplotlib.textpath import text_to_path

from tdlab.task.states import Option, State
from tdlab.task.task import Task

from ..style import BLUE, GREEN, GREY, ORANGE, PURPLE, SKY, VERMILION, new_figure
from .words import chance_text

COLOURS = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, "#5D3A9B", "#8C6D31")
# A state that is called blue must not be drawn in orange.
NAMED = {"blue": BLUE, "red": VERMILION, "green": GREEN, "pink": PURPLE, "orange": ORANGE}
EDGE, FAINT = "#4A5059", "#DDE1E6"
LINE, HEAD, PAD, SPACE, BAR, TIP = 0.2, 0.27, 0.09, 0.24, 0.42, 0.09
# A box that would be wider has each option's name above its outcomes, and not beside them.
WIDEST = 2.4
CORRECT = " ✓"


@dataclass
class _Place:
    """A state's box, or a lane in which arrows to that state pass an earlier column."""

    state: State
    is_box: bool
    height: float
    top: float = 0.0
    # The height at which each arrow to it leaves the column before, and its chance.
    arrows: list[tuple[float, float]] = field(default_factory=list)

    @property
    def entry(self) -> float:
        return self.top + (HEAD / 2 if self.is_box else 0)


@dataclass
class _Column:
    left: float
    width: float
    is_stacked: bool
    places: list[_Place]


def task_figure(task: Task) -> Figure:
    """A column a stage. A state that several stages can reach stands at the last of them."""
    figure = new_figure()
    figure.set_layout_engine("none")
    axes = figure.add_axes((0, 0, 1, 1))
    columns = _lay_out(task)
    # In the order of the drawing, so that neighbours differ.
    boxes = [place.state.name for c in columns for place in c.places if place.is_box]
    colours = {name: COLOURS[k % len(COLOURS)] for k, name in enumerate(boxes[1:])}
    colours[task.start.name] = GREY
    colours |= {name: NAMED[name.lower()] for name in boxes if name.lower() in NAMED}
    top = min(place.top for column in columns for place in column.places) - 0.2
    bottom = max(place.top + place.height for column in columns for place in column.places) + 0.3
    for stage, column in zip(task.stages, columns, strict=True):
        if len(columns) > 1:
            _write(axes, column.left, top, f"{stage.name} stage", color=EDGE, style="italic")
        before = columns[stage.index - 1]
        for place in column.places:
            colour = colours[place.state.name]
            _draw_arrows(axes, before.left + before.width, column, place, colour)
            if place.is_box:
                _draw_box(axes, column, place, colour)
    right = max(columns[-1].left + columns[-1].width, 2.6)
    key = textwrap.wrap(_key(task), int(right * 16))
    _write(axes, 0, bottom - 0.1, "\n".join(key), color=EDGE, size=8, va="top")
    bottom += 0.15 * len(key)
    figure.set_size_inches(right + 2 * PAD, bottom - top + 2 * PAD)
    axes.set(xlim=(-PAD, right + PAD), ylim=(bottom + PAD, top - PAD))
    axes.set_axis_off()
    return figure


def _key(task: Task) -> str:
    key = "A box is a state, with its options. Numbers are chances, and bars those of a win."
    is_judged = any(state.has_correct_option for state in task.states.values())
    return key + f"{CORRECT} marks a correct option." * is_judged


def _lay_out(task: Task) -> list[_Column]:
    """Each place lies near the arrows that come to it, so that few of them cross."""
    columns: list[_Column] = []
    arrows: dict[str, list[tuple[float, float]]] = {task.start.name: []}
    for stage in task.stages:
        states = [state for state in task.states.values() if state.stages[-1] == stage.index]
        wide, narrow = (max(_box_width(state, way) for state in states) for way in (False, True))
        is_stacked = wide > max(WIDEST, narrow + 2 * SPACE)
        places = [
            _Place(state, True, _box_height(state, is_stacked), arrows=arriving)
            if (state := task.states[name]) in states
            else _Place(state, False, 0, arrows=arriving)
            for name, arriving in arrows.items()
        ]
        places.sort(key=lambda place: mean([y for y, _ in place.arrows] or [0]))
        top = -(sum(place.height + SPACE for place in places) - SPACE) / 2
        gap = min(0.65 + 0.04 * sum(map(len, arrows.values())), 1.6)
        arrows = {}
        for place in places:
            place.top, top = top, top + place.height + SPACE
            for y, to, chance in _leaving(place, is_stacked):
                arrows.setdefault(to, []).append((y, chance))
        left = columns[-1].left + columns[-1].width + gap if columns else 0.0
        width = max(_width(f"{stage.name} stage"), narrow if is_stacked else wide)
        columns.append(_Column(left, width, is_stacked, places))
    return columns


def _leaving(place: _Place, is_stacked: bool) -> Iterator[tuple[float, str, float]]:
    """Each arrow's height, the state that it leads to, and its chance."""
    if not place.is_box:
        yield place.entry, place.state.name, max(chance for _, chance in place.arrows)
        return
    for option, _, heights in _rows(place, is_stacked):
        if not option.ends:
            for y, outcome in zip(heights, option.outcomes, strict=True):
                yield y, outcome.name, outcome.chance


def _rows(place: _Place, is_stacked: bool) -> Iterator[tuple[Option, float, list[float]]]:
    """Each option, the top of its row, and the height of each line of its outcomes."""
    top = place.top + HEAD
    for option in place.state.options.values():
        lines = range(is_stacked, is_stacked + len(_outcomes(option)))
        yield option, top, [top + PAD / 2 + LINE * (line + 0.5) for line in lines]
        top += PAD + LINE * lines.stop


def _outcomes(option: Option) -> list[str]:
    if option.ends:
        return [f"win {chance_text(option.outcomes[0].chance)}"]
    return [f"{chance_text(to.chance)} to {to.name}" for to in option.outcomes]


def _name(option: Option) -> str:
    return option.name + CORRECT * bool(option.correct)


def _box_height(state: State, is_stacked: bool) -> float:
    return HEAD + sum(PAD + LINE * (is_stacked + len(_outcomes(o))) for o in state.options.values())


def _box_width(state: State, is_stacked: bool) -> float:
    widths = [_width(state.name, "bold"), 1.1]
    for option in state.options.values():
        name = _width(_name(option))
        outcomes = max(map(_width, _outcomes(option))) + (BAR + PAD) * option.ends
        widths.append(max(name, outcomes + SPACE) if is_stacked else name + SPACE + outcomes)
    return max(widths) + 2 * PAD


def _width(text: str, weight: str = "normal") -> float:
    font = FontProperties(weight=weight)
    return float(text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]) / 72


def _draw_box(axes: Axes, column: _Column, place: _Place, colour: str) -> None:
    left, right, corner = column.left, column.left + column.width, (column.left, place.top)
    axes.add_patch(Rectangle(corner, column.width, HEAD, fc=to_rgba(colour, 0.2), lw=0))
    axes.add_patch(Rectangle(corner, column.width, place.height, fill=False, ec=colour, zorder=3))
    _write(axes, left + PAD, place.entry, place.state.name, weight="bold")
    for option, top, heights in _rows(place, column.is_stacked):
        axes.plot([left, right], [top, top], color=FAINT, linewidth=0.7)
        _write(axes, left + PAD, top + (PAD + LINE) / 2, _name(option))
        end = right - PAD - (BAR + PAD) * option.ends
        for y, text in zip(heights, _outcomes(option), strict=True):
            _write(axes, end, y, text, ha="right", color=EDGE)
        if option.ends:
            for share, fill in ((1.0, FAINT), (option.outcomes[0].chance, EDGE)):
                start = (end + PAD, heights[0] - 0.045)
                axes.add_patch(Rectangle(start, BAR * share, 0.09, fc=fill, lw=0))


def _draw_arrows(axes: Axes, start: float, column: _Column, place: _Place, colour: str) -> None:
    """The likelier the thicker, and dotted where the settings have closed the way."""
    end, entry = column.left - TIP, place.entry
    middle, stop = (start + end) / 2, end if place.is_box else column.left + column.width
    for y, chance in place.arrows:
        points = [(start, y), (middle, y), (middle, entry), (end, entry), (stop, entry)]
        curve = Path(points, [Path.MOVETO, *[Path.CURVE4] * 3, Path.LINETO])
        width, dashes = 0.6 + 1.2 * chance, "-" if chance else ":"
        axes.add_patch(PathPatch(curve, fill=False, ec=colour, lw=width, ls=dashes))
    if place.is_box and place.arrows:
        tip = [(end, entry - TIP / 2), (column.left, entry), (end, entry + TIP / 2)]
        axes.add_patch(Polygon(tip, fc=colour, lw=0))


def _write(
    axes: Axes, x: float, y: float, text: str, va: str = "center_baseline", **style: Any
) -> None:
    axes.text(x, y, text, va=va, **style)
