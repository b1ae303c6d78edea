"""The search in progress, or the last one, under every tab."""

from collections import Counter

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Sparkline, Static

from gravad_engine.jobs.display import one_line
from gravad_engine.jobs.result import TracePoint
from gravad_engine.jobs.worker import Job

_WELCOME = "Press r to search the target under the cursor. The Grid needs no network."
_COMPILING = "Loading kernels. A new machine compiles them first, in about 20 s."


class LivePanel(Horizontal):
    BORDER_TITLE = "Search"

    def compose(self) -> ComposeResult:
        self._words = Static(_WELCOME)
        self._sparkline = Sparkline(summary_function=max)
        self._sparkline.display = False
        yield self._words
        yield self._sparkline

    def show_jobs(self, jobs: tuple[Job, ...]) -> None:
        counts = Counter(job.state for job in jobs)
        self.border_subtitle = ", ".join(f"{counts[state]} {state}" for state in sorted(counts))
        started = [job for job in jobs if job.progress]
        # In a batch, keep the last trace up until the next search has one of its own.
        job = next((job for job in reversed(started[-2:]) if _trace(job)), None)
        if started and (job is None or not started[-1].open):
            job = started[-1]
        if job is None:
            return
        trace = _trace(job)
        self.border_title = Text(f"{job.target}: {job.status}")
        self._sparkline.data = [point.network_snr for point in trace]
        self._sparkline.display = bool(trace) and not job.error
        if job.error:
            self._words.update(Text(one_line(job.error), style="red"))
        elif trace:
            self._words.update(_numbers(trace))
        else:
            words = job.progress.describe() if job.progress and job.open else ""
            self._words.update(Text(_COMPILING if job.status == "compiling" else words))


def _trace(job: Job) -> tuple[TracePoint, ...]:
    return job.result.trace if job.result else job.progress.trace if job.progress else ()


def _numbers(trace: tuple[TracePoint, ...]) -> Text:
    first, last = trace[0], trace[-1]
    return Text.assemble(
        ("SNR       ", "dim"),
        (f"{last.network_snr:.2f}", "bold"),
        (f" from {first.network_snr:.2f} in {len(trace)} steps\ntemplates ", "dim"),
        f"{last.templates:,}",
        ("\nmasses    ", "dim"),
        f"{last.mass1:.1f} + {last.mass2:.1f}",
        (" detector frame", "dim"),
    )
