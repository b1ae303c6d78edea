"""Running one job in this process."""

from collections.abc import Callable
from dataclasses import replace

from gravad_engine.jobs.lookahead import Lookahead
from gravad_engine.jobs.result import Result
from gravad_engine.jobs.runner import Progress
from gravad_engine.jobs.settings import Settings
from gravad_engine.queue.job import Job


class Searcher:
    """`node` gives this machine's settings, whose `offline` and `strain_dir` apply to every job."""

    def __init__(self, node: Callable[[], Settings]) -> None:
        self._node, self._batch = node, Lookahead(node())

    def __call__(
        self, job: Job, following: Job | None, report: Callable[[Progress], None]
    ) -> Result:
        settings = replace(
            job.settings,
            offline=job.settings.offline or self._node().offline,
            strain_dir=job.settings.strain_dir or self._node().strain_dir,
        )
        if settings != self._batch.settings:
            self._batch = Lookahead(settings)
        ahead = following.target if following and following.settings == job.settings else None
        return self._batch.run(job.target, ahead, report)
