"""Text that may not fit, with the same keys as the tables."""

from typing import ClassVar

from textual.binding import BindingType
from textual.containers import ScrollableContainer

from gravad_tui.keys import MOVES

_COLUMNS = 8  # that one key moves sideways


class Scroller(ScrollableContainer):
    BINDINGS: ClassVar[list[BindingType]] = [*MOVES]

    def action_move(self, down: int, right: int) -> None:
        self.scroll_relative(right * _COLUMNS, down, animate=False)

    def action_end(self, direction: int) -> None:
        self.action_move(direction * self.virtual_size.height, 0)
