"""The searches queued since the app started."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Label, TabPane

from gravad_engine.jobs.display import one_line
from gravad_engine.jobs.worker import Job
from gravad_tui.messages import CancelJob
from gravad_tui.widgets.table import Table, row_of

_EMPTY = "Nothing is queued. Press 1 or 2, choose a target, and press r."
_STYLES = {"running": "bold", "failed": "red", "cancelled": "dim"}


class QueueTab(TabPane):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("x", "cancel", "Cancel")]

    def compose(self) -> ComposeResult:
        self._jobs: dict[str | None, Job] = {}
        self._table = Table(cursor_type="row")
        self._table.set_columns(("target", "state", "detail"))
        self._caption = Label(_EMPTY, classes="caption", markup=False)
        yield from (self._table, self._caption)

    def show_jobs(self, changed: list[Job]) -> None:
        for job in changed:
            self._jobs[str(job.number)] = job
            cells = job.target, job.status, _detail(job)
            self._table.put_row(str(job.number), row_of(cells, 3, _STYLES.get(job.state, "")))
        self.on_data_table_row_highlighted()

    def on_data_table_row_highlighted(self) -> None:
        """A reason can be longer than its cell, so the current row's is spelt out below."""
        if job := self._jobs.get(self._table.current):
            self._caption.update(one_line(job.error or ""))

    def action_cancel(self) -> None:
        if job := self._jobs.get(self._table.current):
            self.post_message(CancelJob(job.number))


def _detail(job: Job) -> str:
    if job.error:
        return one_line(job.error).partition(";")[0][:48]
    if result := job.result:
        return (
            f"SNR {result.network_snr:.2f} after {result.templates:,} templates,"
            f" in {result.total_seconds:.2f} s"
        )
    return job.progress.describe() if job.progress and job.open else ""
