"""The paper's 81 simulated signals."""

from rich.text import Text
from textual.app import ComposeResult
from textual.widgets import Label

from gravad_engine.data.simulation import GRID_MASSES
from gravad_engine.jobs.result import Result
from gravad_engine.jobs.target import GRID, expand, sim_name
from gravad_engine.jobs.worker import Job
from gravad_tui.widgets.picker import MARK, Picker
from gravad_tui.widgets.table import Table

_CAPTION = "Simulated signals by their two masses, with the error in predicted total mass"
_STATE_WORDS = {"waiting": "wait", "running": "run", "failed": "failed"}
_STYLES = ((2.0, "green"), (5.0, "yellow"), (float("inf"), "red"))  # by error in percent


class GridTab(Picker):
    def compose(self) -> ComposeResult:
        self._latest: dict[str, Result] = {}
        self._states: dict[str, str] = {}
        self._table = Table(cursor_type="cell", cell_padding=0)
        for mass in GRID_MASSES:
            self._table.add_column(Text(f"{mass} ", justify="right"), key=str(mass), width=8)
        for mass in GRID_MASSES:
            cells = [Text()] * len(GRID_MASSES)
            self._table.add_row(*cells, key=str(mass), label=f"{mass:4} ")
        yield self._table
        yield Label(_CAPTION, classes="caption")

    def on_mount(self) -> None:
        self.redraw()

    def show_results(self, results: list[Result]) -> None:
        self._latest = {result.target: result for result in results}
        self.redraw()

    def show_jobs(self, jobs: tuple[Job, ...]) -> None:
        self._states = {job.target: job.state for job in jobs}
        self.redraw()

    def targets(self) -> list[str]:
        return expand(GRID)

    def current(self) -> list[str]:
        row, column = self._table.cursor_coordinate
        return [sim_name(GRID_MASSES[row], GRID_MASSES[column])]

    def redraw(self) -> None:
        for first in GRID_MASSES:
            cells = [self._cell(sim_name(first, second)) for second in GRID_MASSES]
            self._table.put_row(str(first), cells)

    def _cell(self, target: str) -> Text:
        words, style = "·", "dim"
        result = self._latest.get(target)
        if self._states.get(target) in _STATE_WORDS:
            words = _STATE_WORDS[self._states[target]]
        elif result and result.truth:
            error = 100 * (result.total_mass / result.truth.total_mass - 1)
            words, style = f"{error:+z.1f}%", next(s for most, s in _STYLES if abs(error) < most)
        if target in self.marked:
            words, style = f"{MARK}{words}", "bold yellow"
        return Text(f"{words} ", style=style, justify="right")
