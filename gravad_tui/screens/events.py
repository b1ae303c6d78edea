"""The catalogue."""

from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input, Label

from gravad_engine.data import catalogue
from gravad_engine.data.strain_dir import NamedFile
from gravad_engine.jobs import display
from gravad_engine.jobs.result import Result
from gravad_tui.widgets.picker import MARK, Picker
from gravad_tui.widgets.table import Table, row_of


class EventsTab(Picker):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("slash", "filter", "Filter", tooltip="By name or catalogue, or `local` for data"),
        Binding("escape", "clear_filter", "Clear the filter", show=False),
    ]

    def compose(self) -> ComposeResult:
        self._local: dict[str, str] = {}  # the detectors that have a file, by event
        self._found: dict[str, str] = {}  # the latest result's SNR, by event
        self._drawn: dict[str, tuple[object, ...]] = {}
        self._filter = Input(placeholder="name, catalogue or local", compact=True)
        self._filter.display = False
        self._table = Table(cursor_type="row")
        self._table.set_columns((*display.EVENT_COLUMNS[:-1], "found", "data"))
        self._caption = Label(classes="caption")
        yield from (self._filter, self._table, self._caption)

    def on_mount(self) -> None:
        self._fill()

    def show_files(self, files: list[NamedFile], downloaded: dict[str, list[str]]) -> None:
        for event in catalogue.events():
            detectors = sorted({file.detector for file in files if file.holds(event.gps)})
            self._local[event.name] = "".join(detectors or downloaded.get(event.name, []))
        self.redraw()

    def show_results(self, results: list[Result]) -> None:
        self._found = {result.target: f"{result.network_snr:.1f}" for result in results}
        self._local |= {
            r.target: "".join(r.detectors) for r in results if r.data_version and not r.cached
        }
        self.redraw()

    def targets(self) -> list[str]:
        return [event.name for event in catalogue.events()]

    def shown(self) -> list[str]:
        return [event.name for event in self._events()]

    def current(self) -> list[str]:
        return [self._table.current] if self._table.current else []

    def redraw(self) -> None:
        for event in self._events():
            if self._drawn.get(event.name) != self._state(event):
                self._table.put_row(event.name, self._row(event))

    def action_filter(self) -> None:
        self._filter.display = True
        self._filter.focus()

    def action_clear_filter(self) -> None:
        self._filter.value = ""
        self._leave_filter()

    @on(Input.Submitted)
    def _leave_filter(self) -> None:
        self._table.focus()
        self._filter.display = bool(self._filter.value)

    @on(Input.Changed)
    def _fill(self) -> None:
        self._table.set_rows((event.name, self._row(event)) for event in self._events())
        self._caption.update(f"{self._table.row_count} events. {display.EVENT_CAPTION}")

    def _events(self) -> list[catalogue.Event]:
        text = self._filter.value
        if text.strip().lower() == "local":
            return [event for event in catalogue.events() if self._local.get(event.name)]
        return [event for event in catalogue.events() if event.matches(text)]

    def _state(self, event: catalogue.Event) -> tuple[bool, str, str]:
        name = event.name
        return name in self.marked, self._found.get(name, ""), self._local.get(name, "")

    def _row(self, event: catalogue.Event) -> list[Text]:
        marked, found, local = self._drawn[event.name] = self._state(event)
        name, *cells, in_range = display.event_cells(event)
        outside = in_range == "no"
        style = "bold yellow" if marked else "dim" if outside else ""
        name = f"{MARK if marked else ' '}{name}"
        return row_of((name, *cells, "n/a" if outside else found, local), left=2, style=style)
