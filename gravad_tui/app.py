"""Wiring: the worker's snapshots go to the screens, and their intentions go to the worker."""

import asyncio
import signal
from pathlib import Path
from typing import ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Footer, TabbedContent

from gravad_engine.data import strain_dir
from gravad_engine.data.gwosc import cache
from gravad_engine.errors import GravadError
from gravad_engine.jobs import export, store
from gravad_engine.jobs.display import one_line
from gravad_engine.jobs.result import Result
from gravad_engine.jobs.worker import Job, Worker
from gravad_tui.messages import CancelJob, QueueTargets
from gravad_tui.screens.events import EventsTab
from gravad_tui.screens.export import ExportDialog
from gravad_tui.screens.grid import GridTab
from gravad_tui.screens.queue import QueueTab
from gravad_tui.screens.results import ResultsTab
from gravad_tui.typeahead import TypeaheadApp
from gravad_tui.widgets.live import LivePanel
from gravad_tui.widgets.table import Table

POLL_SECONDS = 1 / 20  # the app sets the pace of drawing, and the engine never waits for it


class GravadApp(TypeaheadApp):
    TITLE = "GravAD"
    CSS_PATH = "app.tcss"
    AUTO_FOCUS = None
    BINDINGS: ClassVar[list[BindingType]] = [
        *(
            Binding(str(key), f"show('{tab}')", tab.title(), show=False)
            for key, tab in enumerate(("events", "grid", "queue", "results"), 1)
        ),
        Binding("e", "export", "Export", tooltip="Write all results to a CSV file"),
        Binding("question_mark", "toggle_help", "Help"),
        Binding("escape", "hide_help_panel", "Close help", show=False),
        Binding("q", "quit", "Quit", tooltip="Finished results are stored; the rest is dropped"),
    ]

    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self.worker = worker
        self.results: dict[str, Result] = {}  # by id, oldest first
        self._jobs: tuple[Job, ...] = ()

    def compose(self) -> ComposeResult:
        self._tabs = TabbedContent()
        self._events, self._grid = EventsTab("1 Events", id="events"), GridTab("2 Grid", id="grid")
        self._queue = QueueTab("3 Queue", id="queue")
        self._results = ResultsTab("4 Results", id="results")
        self._live = LivePanel()
        with self._tabs:
            yield from (self._events, self._grid, self._queue, self._results)
        yield self._live
        yield Footer(show_command_palette=False)

    def on_mount(self) -> None:
        if not self.is_headless:
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, self.exit)
        self.set_interval(POLL_SECONDS, self._poll)
        self._read_disk()

    @work
    async def _read_disk(self) -> None:
        listing = await asyncio.to_thread(store.read_all)
        self._add_results(listing.results)
        if listing.problems:
            self._warn(f"{len(listing.problems)} stored result(s) skipped: {listing.problems[0]}")
        files, folder = [], self.worker.settings.strain_dir
        try:
            files = await asyncio.to_thread(strain_dir.scan, folder) if folder else []
        except GravadError as error:
            self._warn(str(error))
        self._events.show_files(files, await asyncio.to_thread(cache.detectors_by_event))

    def _poll(self) -> None:
        before, jobs = self._jobs, self.worker.jobs
        if jobs is before:
            return
        self._jobs = jobs
        changed = [
            job for job in jobs if job.number >= len(before) or job is not before[job.number]
        ]
        self._queue.show_jobs(changed)
        self._live.show_jobs(jobs)
        self._grid.show_jobs(jobs)
        if finished := [job.result for job in changed if job.result]:
            self._add_results(finished)

    def _add_results(self, results: list[Result]) -> None:
        for result in results:
            self.results.pop(result.id, None)
            self.results[result.id] = result
        for tab in (self._events, self._grid, self._results):
            tab.show_results(list(self.results.values()))

    @on(TabbedContent.TabActivated)
    def _focus_table(self, event: TabbedContent.TabActivated) -> None:
        if event.pane is self._tabs.active_pane and not event.pane.has_focus_within:
            self.set_focus(event.pane.query_one(Table))

    @on(QueueTargets)
    def _queue_targets(self, message: QueueTargets) -> None:
        self.worker.add(message.targets)

    @on(CancelJob)
    def _cancel_job(self, message: CancelJob) -> None:
        self.worker.cancel(message.number)

    def action_show(self, tab: str) -> None:
        self._tabs.active = tab
        self.set_focus(self._tabs.get_pane(tab).query_one(Table))

    def action_toggle_help(self) -> None:
        if self.screen.query("HelpPanel"):
            self.action_hide_help_panel()
        else:
            self.action_show_help_panel()

    def action_export(self) -> None:
        if self.results:
            self.push_screen(ExportDialog(len(self.results), self._export))
        else:
            self._warn("Nothing to export yet. Press r on an event or a grid cell.")

    def _export(self, path: Path) -> None:
        export.write_results(list(self.results.values()), path)
        self.notify(one_line(f"Wrote {len(self.results)} result(s) to {path}"), markup=False)

    def _warn(self, message: str) -> None:
        self.notify(one_line(message), severity="warning", markup=False)
