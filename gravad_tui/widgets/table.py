"""The table that every tab uses."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.widgets import DataTable


class Table(DataTable[Text]):
    """A `DataTable` with vim's keys. Its cells are `Text`, so nothing in them is read as markup."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j", "cursor_down", "Down", show=False),
        Binding("k", "cursor_up", "Up", show=False),
        Binding("h", "cursor_left", "Left", show=False),
        Binding("l", "cursor_right", "Right", show=False),
        Binding("g", "scroll_top", "First row", show=False),
        Binding("G", "scroll_bottom", "Last row", show=False),
    ]

    @property
    def current(self) -> str | None:
        """The key of the row under the cursor."""
        if not self.row_count:
            return None
        return self.coordinate_to_cell_key(self.cursor_coordinate).row_key.value

    def set_columns(self, names: Iterable[str]) -> None:
        for name in names:
            self.add_column(name, key=name)

    def put_row(self, key: str, cells: Sequence[Text]) -> None:
        """Add the row, or change the cells that differ."""
        if key not in self.rows:
            self.add_row(*cells, key=key)
            return
        for column, old, new in zip(self.columns, self.get_row(key), cells, strict=True):
            if (old.plain, old.style) != (new.plain, new.style):
                self.update_cell(key, column, new, update_width=len(new) > len(old))

    def set_rows(self, rows: Iterable[tuple[str, Sequence[Text]]]) -> None:
        """Replace every row, keeping the cursor on its own."""
        current = self.current
        self.clear()
        for key, cells in rows:
            self.add_row(*cells, key=key)
        if current is not None and current in self.rows:
            self.move_cursor(row=self.get_row_index(current))


def row_of(cells: Sequence[str], left: int = 1, style: str = "") -> list[Text]:
    """The first `left` cells are words; the rest are numbers, and line up on the right."""
    return [
        Text(cell, style=style, justify="left" if index < left else "right")
        for index, cell in enumerate(cells)
    ]
