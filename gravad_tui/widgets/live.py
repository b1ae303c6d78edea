"""The search in progress, or the last one, and the batch so far; under every tab."""

import statistics

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widgets import Sparkline

from gravad_engine.binary import Binary
from gravad_tui.model import words
from gravad_tui.model.snapshot import Search, Snapshot
from gravad_tui.widgets.bars import Line

_WELCOME = "Press r to search the target under the cursor. The Grid, on 2, needs no network."
_HISTORY = 100  # results


class LivePanel(Horizontal):
    def compose(self) -> ComposeResult:
        self._numbers, self._scale = Line(classes="numbers"), Line(classes="scale")
        self._trace, self._history = Sparkline(classes="trace"), Sparkline(classes="history")
        self._batch = Line(classes="progress")
        self._shown: Search | None = Search("", "")
        yield from (self._numbers, self._trace, self._scale)
        history = Horizontal(Line(Text("SNRs", "dim"), classes="caption"), self._history)
        yield Vertical(self._batch, history, classes="batch")

    def show(self, snapshot: Snapshot) -> None:
        search = snapshot.search
        if search != self._shown:
            self._show_search(search)
        results = [result for job in snapshot.batch if (result := snapshot.result_of(job))]
        self._history.data = [result.network_snr for result in results[-_HISTORY:]]
        templates = [result.templates for result in results]
        self._batch.show(_batch(snapshot, templates, self.screen.has_class("-wide")))
        latest = (search and search.result) or (results[-1] if results else None)
        self._entitle(snapshot)
        place = words.plain(f"{snapshot.host} · {latest.device}" if latest else snapshot.host)
        if place.markup != self.border_subtitle:
            self.border_subtitle = place
        self.set_class(bool(snapshot.batch), "-batch")
        self.set_class(bool(snapshot.running), "-busy")

    def _entitle(self, snapshot: Snapshot) -> None:
        search = snapshot.search
        title = words.plain(f"{search.label} · {search.status}" if search else "Search")
        job = next((job for job in snapshot.batch if job.id in snapshot.running), None)
        if job and not (search and search.label == job.label):
            title += words.plain(f" · now {job.label}: {snapshot.status(job)}", "not bold")
        if title.markup != self.border_title:
            self.border_title = title

    def _show_search(self, search: Search | None) -> None:
        self._shown = search
        trace = words.finite([point.network_snr for point in search.trace]) if search else []
        self._trace.data = trace
        is_traced = bool(search and trace and not search.remark)
        self.set_class(is_traced, "-traced")
        if search is None:
            self._numbers.show(Text(_WELCOME))
            return
        if is_traced:
            self._numbers.show(_numbers(search))
            rows = 5 if self.screen.has_class("-tall") else 3
            self._scale.show(Text(f"{max(trace):.1f}{chr(10) * (rows - 1)}{min(trace):.1f}", "dim"))
        else:
            self._numbers.show(words.plain(search.remark, "red" * (search.status == "failed")))

    def on_resize(self) -> None:
        self._show_search(self._shown if self._shown and self._shown.label else None)


def _numbers(search: Search) -> Text:
    """A short panel shows the first three lines."""
    first, last, result = search.trace[0], search.trace[-1], search.result
    binary = Binary(last.mass1, last.mass2)
    verdict = words.verdict(result, search.status == "assessing") if result else Text(last.stage)
    lines: dict[str, tuple[str | Text | tuple[str, str], ...]] = {
        "SNR": ((f"{last.network_snr:.2f}", "bold"), (f" from {first.network_snr:.2f}", "dim")),
        "templates": (f"{last.templates:,}", (f" paper: {words.PAPER_TEMPLATES}", "dim")),
        "masses": (f"{last.mass1:.1f} + {last.mass2:.1f}", (" detector", "dim")),
        "chirp": (f"{binary.chirp_mass:.1f}", (f" total {binary.total_mass:.1f}", "dim")),
        "verdict" if result else "stage": (verdict,),
    }
    return Text("\n").join(Text.assemble((f"{name:10}", "dim"), *x) for name, x in lines.items())


def _batch(snapshot: Snapshot, templates: list[int], is_wide: bool) -> Text:
    if not (total := len(snapshot.batch)):
        return Text()
    done = total - snapshot.left
    remarks = []
    if snapshot.left and snapshot.paused:
        remarks.append(Text("paused", "bold yellow"))
    elif snapshot.seconds_left:
        remarks.append(Text(f"{words.duration(max(snapshot.seconds_left.values()))} left"))
    if failed := sum(job.state == "failed" for job in snapshot.batch):
        remarks.append(Text(f"{failed} failed", "red"))
    if templates and (is_wide or not remarks):
        remarks.append(Text(f"{statistics.mean(templates):,.0f} templates each", "dim"))
    bar = words.progress_bar(done / total, 40 if is_wide else 10)
    return Text.assemble(bar, f" {done}/{total}\n", Text(", ").join(remarks))
