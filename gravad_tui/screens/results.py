"""Predicted against source masses, for every stored result."""

from textual.app import ComposeResult
from textual.widgets import Label, TabPane

from gravad_engine.jobs import display
from gravad_engine.jobs.result import Result
from gravad_tui.widgets.table import Table, row_of

MAX_ROWS = 1000  # a DataTable of 10,000 takes seconds to load; exports have them all
_EMPTY = "No results yet. Press 1 or 2, choose a target, and press r."


class ResultsTab(TabPane):
    def compose(self) -> ComposeResult:
        self._shown: dict[str | None, Result] = {}
        self._table = Table(cursor_type="row", fixed_columns=1)
        self._table.set_columns(display.RESULT_COLUMNS[:-1])  # chi_eff is in the line below
        self._detail = Label(markup=False)
        self._caption = Label(_EMPTY, classes="caption")
        yield from (self._table, self._caption, self._detail)

    def show_results(self, results: list[Result]) -> None:
        """Show them in the order they came, so that rows do not move under the cursor."""
        for result in results[-MAX_ROWS:]:
            if self._shown.get(result.id) is not result:
                self._shown[result.id] = result
                self._table.put_row(result.id, row_of(display.result_cells(result)[:-1]))
        if results:
            hidden = len(results) - len(self._shown)
            self._caption.update(display.RESULT_CAPTION + (f"; {hidden} older" if hidden else ""))
            self.on_data_table_row_highlighted()

    def on_data_table_row_highlighted(self) -> None:
        if result := self._shown.get(self._table.current):
            snr = ", ".join(f"{name} {value:.2f}" for name, value in result.snr.items())
            facts = f"SNR {snr}; chi_eff {result.chi_eff:z.2f}; GPS {result.gps:.3f}"
            self._detail.update(display.one_line("; ".join([facts, *result.notes[:1]])))
