"""The grid of simulated signals. Its cells grow with the room."""

from collections.abc import Collection, Mapping
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.binding import BindingType
from textual.strip import Strip
from textual.widget import Widget

from gravad_engine.data.simulation import GRID_MASSES
from gravad_tui.keys import MOVES
from gravad_tui.messages import Chosen, Moved
from gravad_tui.model.heat import SIDE, TARGETS, Cell
from gravad_tui.model.words import MARK
from gravad_tui.widgets.bars import strip_of

_AXIS = 5  # columns for the masses on the left


class HeatMap(Widget, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [*MOVES]
    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self.row = self.column = 0
        self._cells: Mapping[str, Cell] = {}
        self._marked: Collection[str] = ()

    @property
    def current(self) -> str:
        return TARGETS[self.row * SIDE + self.column]

    def show(self, cells: Mapping[str, Cell], marked: Collection[str]) -> None:
        if (cells, marked) != (self._cells, self._marked):
            self._cells, self._marked = cells, marked
            self.refresh()

    def action_move(self, down: int, right: int) -> None:
        self.row = min(max(self.row + down, 0), SIDE - 1)
        self.column = min(max(self.column + right, 0), SIDE - 1)
        self.refresh()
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
        return max((self.size.width - _AXIS) // SIDE, 4), max((self.size.height - 1) // SIDE, 1)

    @property
    def _gap(self) -> int:
        """Between cells that are large enough to have one."""
        return int(self._cell_size[1] > 3)

    def render_line(self, y: int) -> Strip:
        width, height = self._cell_size
        row, within = divmod(y - 1, height)
        line = Text()
        if y == 0:
            line.append(" " * _AXIS + "".join(f"{mass:^{width}}" for mass in GRID_MASSES), "bold")
        elif row < SIDE and self._cells:
            is_middle = within == (height - 1 - self._gap) // 2
            line.append(f"{GRID_MASSES[row] if is_middle else '':>{_AXIS - 1}} ", "bold")
            for target in TARGETS[row * SIDE : (row + 1) * SIDE]:
                line.append(*self._slice(target, within)).append(" " * self._gap)
        return strip_of(self, line)

    def _slice(self, target: str, within: int) -> tuple[str, str]:
        """One line of a cell, and its style."""
        cell, (width, height) = self._cells[target], (size - self._gap for size in self._cell_size)
        if within >= height:
            return " " * width, ""
        lines = cell.lines[:height]
        index = within - (height - len(lines)) // 2
        text = lines[index] if 0 <= index < len(lines) else ""
        style = f"{cell.style} bold" if index == 0 and height > 1 else cell.style
        if target in self._marked:
            text = MARK + text if index == 0 else text
            style = f"{style} bold" if cell.error is not None else "bold yellow"
        if target == self.current:
            return f"[{text:^{width - 2}.{width - 2}}]", "bold reverse"
        return f"{text:^{width}.{width}}", style
