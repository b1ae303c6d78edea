"""The table that three tabs use. It draws only the rows in view, so their number costs nothing."""

from collections.abc import Collection, Sequence
from typing import ClassVar, Generic

from rich.text import Text
from textual import events, on
from textual.binding import BindingType
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from gravad_tui.keys import MOVES, PAGES
from gravad_tui.messages import Chosen, Moved
from gravad_tui.model.listing import Column, Row
from gravad_tui.model.words import MARK

_GUTTER = 2  # for the cursor and the mark
_MAX_GAP = 3


class Table(ScrollView, Generic[Row], can_focus=True):
    """The heading and the first column stay put. `h` and `l` bring in the columns that are cut."""

    COMPONENT_CLASSES: ClassVar[set[str]] = {"table--cursor", "table--heading", "table--marked"}
    BINDINGS: ClassVar[list[BindingType]] = [*MOVES, *PAGES]
    ALLOW_SELECT = False

    def __init__(self, columns: Sequence[Column[Row]]) -> None:
        super().__init__()
        self.columns = columns
        self.rows: Sequence[Row] = ()
        self.cursor = 0
        self._marked: Collection[str] = ()
        self._empty = ""
        self._headings = [Text(column.name) for column in columns]
        self._widths = [len(column.name) for column in columns]  # they only grow, so none jitters
        self._skipped = 0  # columns after the first
        self._cells: dict[str, tuple[Row, list[Text]]] = {}  # of the rows in view
        self._layout: list[tuple[int, int]] = []  # each column in view, and its width
        self._gap = 1

    @property
    def current(self) -> Row | None:
        return self.rows[self.cursor] if self.rows else None

    def show(self, rows: Sequence[Row], cursor: int | None, empty: str) -> None:
        """With no `cursor`, it stays on its row, and that row stays where it is on the screen."""
        key, before = self.current.key if self.current else None, self.cursor
        self.rows, self._empty = rows, empty
        self.virtual_size = Size(0, len(rows) + 1)
        if cursor is None:
            self.cursor = next((i for i, row in enumerate(rows) if row.key == key), before)
            if self.cursor != before:
                self.scroll_relative(y=self.cursor - before, animate=False, immediate=True)
        self._place(self.cursor if cursor is None else cursor, reveal=cursor is not None)

    def show_marks(self, marked: Collection[str]) -> None:
        self._marked = marked
        self.refresh()

    def show_sort(self, sorted_by: Column[Row] | None, descending: bool) -> None:
        for index, column in enumerate(self.columns):
            arrow = "↑↓"[descending] if column is sorted_by else ""
            self._headings[index] = Text(column.name + arrow)
            self._widths[index] = max(self._widths[index], len(column.name + arrow))

    def action_move(self, down: int, right: int) -> None:
        has_more = bool(self._layout) and self._layout[-1][0] < len(self.columns) - 1
        if right < 0 or has_more:
            self._skipped = max(self._skipped + right, 0)
        self._place(self.cursor + down)
        if down:
            self.post_message(Moved())

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(self.size.height - 2, 1), 0)

    def action_end(self, direction: int) -> None:
        self.action_move(direction * len(self.rows), 0)

    def on_click(self, event: events.Click) -> None:
        if event.y > 0 and (index := self.scroll_offset.y + event.y - 1) < len(self.rows):
            self._place(index)
            self.post_message(Moved())
            if event.chain == 2:
                self.post_message(Chosen())

    @on(events.Resize)
    def reveal(self) -> None:
        self._place(self.cursor)

    def _place(self, cursor: int, reveal: bool = True) -> None:
        self.cursor = max(min(cursor, len(self.rows) - 1), 0)
        top, room = self.scroll_offset.y, max(self.size.height - 1, 1)
        if reveal and self.size and not top <= self.cursor < top + room:
            wanted = self.cursor if self.cursor < top else self.cursor - room + 1
            self.set_scroll(None, wanted)
            self.scroll_target_y = wanted
        self.refresh()

    def render_lines(self, crop: Region) -> list[Strip]:
        top, before = self.scroll_offset.y, self._cells
        self._cells = {}
        for row in self.rows[top : top + self.size.height]:
            old, cells = before.get(row.key, (None, []))
            if old != row:
                cells = [column.cell(row) for column in self.columns]
                self._widths = list(map(max, self._widths, (cell.cell_len for cell in cells)))
            self._cells[row.key] = row, cells
        self._lay_out()
        return super().render_lines(crop)

    def _lay_out(self) -> None:
        room = self.scrollable_content_region.width - _GUTTER - 1
        widths = [min(self._widths[0], max(room // 5, 15)), *self._widths[1:]]
        shown, used = [0], widths[0]
        for index in range(1 + self._skipped, len(widths)):
            is_prose = index == len(widths) - 1 and self.columns[index].value is None
            if used + 1 + widths[index] > room and not is_prose and len(shown) > 1:
                break
            if is_prose:
                widths[index] = max(min(widths[index], room - used - 2 * len(shown)), 1)
            shown.append(index)
            used += 1 + widths[index]
        self._gap = min(1 + max(room - used, 0) // (len(shown) - 1), _MAX_GAP)
        spare = room - used - (self._gap - 1) * (len(shown) - 1)
        widths[0] = min(self._widths[0], widths[0] + max(spare, 0))
        self._layout = [(index, widths[index]) for index in shown]

    def render_line(self, y: int) -> Strip:
        index, style = self.scroll_offset.y + y - 1, self.rich_style
        width = self.scrollable_content_region.width
        if y == 0:
            line = self._line("‹ " if self._skipped else "  ", self._headings)
            line.truncate(width - 1, pad=True)
            line.append("›" if self._layout[-1][0] < len(self.columns) - 1 else " ")
            style += self.get_component_rich_style("table--heading")
        elif index < len(self.rows):
            key = self.rows[index].key
            gutter = " >"[index == self.cursor] + (MARK if key in self._marked else " ")
            line = self._line(gutter, self._cells[key][1])
            if key in self._marked:
                marked = self.get_component_rich_style("table--marked", partial=True)
                line.stylize(marked, 1, _GUTTER + self._layout[0][1])
            if index == self.cursor:
                style += self.get_component_rich_style("table--cursor")
                if style.reverse:  # colours would turn into patches
                    line = Text(line.plain)
        else:
            line = Text(self._empty.center(width) if not self.rows and y == 3 else "")
        strip = Strip(line.render(self.app.console)).adjust_cell_length(width)
        return strip.apply_style(style)

    def _line(self, gutter: str, cells: Sequence[Text]) -> Text:
        line = Text(gutter, end="")
        for index, width in self._layout:
            cell = cells[index].copy()
            cell.truncate(width, overflow="ellipsis")
            room = " " * (width - cell.cell_len)
            parts = (room, cell) if self.columns[index].form else (cell, room)
            for part in (*parts, " " * self._gap):
                line.append(part)
        return line
