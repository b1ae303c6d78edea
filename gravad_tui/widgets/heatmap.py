"""The grid of simulated signals. Its cells grow with the room."""

from collections.abc import Collection, Mapping
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual import events
from textual.binding import BindingType
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from gravad_engine.data.simulation import GRID_MASSES
from gravad_tui.keys import MOVES
from gravad_tui.messages import Chosen, Moved
from gravad_tui.model.heat import SIDE, TARGETS, Cell
from gravad_tui.model.words import MARK
from gravad_tui.widgets.bars import strip_of

_AXIS = 5  # columns for the masses on the left


class _Look(NamedTuple):
    """All that decides how a cell is drawn, given its size."""

    cell: Cell
    is_marked: bool
    is_current: bool


class HeatMap(Widget, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [*MOVES]
    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self.row = self.column = 0
        self._cells: Mapping[str, Cell] = {}
        self._marked: Collection[str] = ()
        self._looks: list[tuple[_Look, ...]] = [()] * SIDE  # by row
        self._drawn: dict[int, tuple[object, Strip]] = {}  # by line, after what decided it

    @property
    def current(self) -> str:
        return TARGETS[self.row * SIDE + self.column]

    def show(self, cells: Mapping[str, Cell], marked: Collection[str]) -> None:
        self._cells, self._marked = cells, marked
        self._repaint()

    def action_move(self, down: int, right: int) -> None:
        self.row = min(max(self.row + down, 0), SIDE - 1)
        self.column = min(max(self.column + right, 0), SIDE - 1)
        self._repaint()
        self.post_message(Moved())

    def action_end(self, direction: int) -> None:
        self.action_move(direction * SIDE, 0)

    def on_click(self, event: events.Click) -> None:
        width, height = self._cell_size
        row, column = (event.y - 1) // height, (event.x - _AXIS) // width
        if 0 <= row < SIDE and 0 <= column < SIDE:
            self.action_move(row - self.row, column - self.column)
            if event.chain == 2:
                self.post_message(Chosen())

    @property
    def _cell_size(self) -> tuple[int, int]:
        width, height = self.size
        return max((width - _AXIS) // SIDE, 4), max((height - 1) // SIDE, 1)

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, self._restyle)

    def _restyle(self, _: object) -> None:
        self._drawn = {}
        self.refresh()

    def _look(self, row: int) -> tuple[_Look, ...]:
        return tuple(
            _Look(self._cells[target], target in self._marked, target == self.current)
            for target in (TARGETS[row * SIDE : (row + 1) * SIDE] if self._cells else ())
        )

    def _repaint(self) -> None:
        """Only the rows that have changed."""
        before, self._looks = self._looks, [*map(self._look, range(SIDE))]
        height = self._cell_size[1]
        for row, looks in enumerate(self._looks):
            if looks != before[row]:
                self.refresh(Region(0, 1 + row * height, self.size.width, height))

    def render_line(self, y: int) -> Strip:
        size, (width, height) = self.size, self._cell_size
        row, within = divmod(y - 1, height)
        looks = self._looks[row] if 0 <= row < SIDE else ()
        if y in self._drawn and self._drawn[y][0] == (size, looks):
            return self._drawn[y][1]
        line = Text()
        if y == 0:
            line.append(" " * _AXIS + "".join(f"{mass:^{width}}" for mass in GRID_MASSES), "bold")
        elif looks:
            gap = int(height > 3)  # between cells that are large enough to have one
            is_middle = within == (height - 1 - gap) // 2
            line.append(f"{GRID_MASSES[row] if is_middle else '':>{_AXIS - 1}} ", "bold")
            for look in looks:
                line.append(*_slice(look, within, width - gap, height - gap)).append(" " * gap)
        self._drawn[y] = (size, looks), strip_of(self, line)
        return self._drawn[y][1]


def _slice(look: _Look, within: int, width: int, height: int) -> tuple[str, str]:
    """One line of a cell, and its style."""
    if within >= height:
        return " " * width, ""
    cell = look.cell
    lines = cell.lines[:height]
    index = within - (height - len(lines)) // 2
    text = lines[index] if 0 <= index < len(lines) else ""
    style = f"{cell.style} bold" if index == 0 and height > 1 else cell.style
    if look.is_marked:
        text = MARK + text if index == 0 else text
        style = f"{style} bold" if cell.error is not None else "bold yellow"
    if look.is_current:
        return f"[{text:^{width - 2}.{width - 2}}]", "bold reverse"
    return f"{text:^{width}.{width}}", style
