"""A queue of searches on one background thread, watched through frozen snapshots."""

import functools
import threading
from dataclasses import dataclass, replace
from typing import Literal

from gravad_engine.errors import GravadError
from gravad_engine.jobs.lookahead import Cancelled, Lookahead
from gravad_engine.jobs.result import Result
from gravad_engine.jobs.runner import Progress
from gravad_engine.jobs.settings import Settings
from gravad_engine.jobs.store import NotStoredError

State = Literal["waiting", "running", "done", "failed", "cancelled"]


@dataclass(frozen=True)
class Job:
    number: int  # its place in the queue, from 0
    target: str
    state: State = "waiting"
    progress: Progress | None = None
    result: Result | None = None
    error: str | None = None

    @property
    def open(self) -> bool:
        return self.state in ("waiting", "running")

    @property
    def status(self) -> str:
        """The state, or a more telling word for it."""
        if self.state == "running" and self.progress:
            return self.progress.phase
        return "cached" if self.result and self.result.cached else self.state


class Worker:
    """The thread is not a daemon, because one that is inside JAX at exit aborts the process."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.jobs: tuple[Job, ...] = ()  # replaced whole, so any thread may read it
        self._changed = threading.Condition()
        self._stopping = False
        self._thread = threading.Thread(target=self._work, name="gravad-worker")

    def start(self) -> None:
        self._thread.start()

    def add(self, targets: list[str]) -> int:
        """Queue those that are not already queued, and say how many that was."""
        with self._changed:
            queued = {job.target for job in self.jobs if job.open}
            fresh = [target for target in targets if target not in queued]
            self.jobs += tuple(Job(*job) for job in enumerate(fresh, len(self.jobs)))
            self._changed.notify()
        return len(fresh)

    def cancel(self, number: int) -> None:
        """A running job stops at its next step."""
        with self._changed:
            if self.jobs[number].open:
                self._put(replace(self.jobs[number], state="cancelled"))

    def stop(self, timeout: float | None = None) -> bool:
        """Cancel everything, and say whether the thread ended within `timeout` seconds."""
        with self._changed:
            self._stopping = True
            self._changed.notify()
        if self._thread.is_alive():
            self._thread.join(timeout)
        return not self._thread.is_alive()

    def _work(self) -> None:
        batch = Lookahead(self.settings)
        while job := self._claim():
            following = next((job.target for job in self.jobs if job.state == "waiting"), None)
            try:
                result = batch.run(
                    job.target, following, functools.partial(self._report, job.number)
                )
                self._finish(job.number, "done", result)
            except Cancelled:
                self._finish(job.number, "cancelled")
            except NotStoredError as error:
                self._finish(job.number, "failed", error.result, str(error))
            except GravadError as error:
                self._finish(job.number, "failed", error=str(error))

    def _claim(self) -> Job | None:
        with self._changed:
            while not self._stopping:
                if job := next((job for job in self.jobs if job.state == "waiting"), None):
                    self._put(replace(job, state="running"))
                    return job
                self._changed.wait()
        return None

    def _report(self, number: int, progress: Progress) -> None:
        with self._changed:
            if self._stopping or self.jobs[number].state == "cancelled":
                raise Cancelled
            self._put(replace(self.jobs[number], progress=progress))

    def _finish(
        self, number: int, state: State, result: Result | None = None, error: str | None = None
    ) -> None:
        with self._changed:
            self._put(replace(self.jobs[number], state=state, result=result, error=error))

    def _put(self, job: Job) -> None:
        self.jobs = (*self.jobs[: job.number], job, *self.jobs[job.number + 1 :])
