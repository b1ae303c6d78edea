"""What a search hands on to be assessed."""

from collections.abc import Callable, Generator
from typing import NamedTuple

from gravad_engine.analysis.background import Slides
from gravad_engine.analysis.candidate import Candidate
from gravad_engine.data.gaps import Span
from gravad_engine.search.steps import Step


class Finding(NamedTuple):
    best: Candidate
    signals: tuple[Span, ...]  # in the data, and so no part of their background
    other_templates: int  # spent on telling glitches from signals
    slides: tuple[Slides, ...] = ()  # of data that were surveyed whole


Search = Generator[Step, None, Finding]


def finish(search: Search, watch: Callable[[Step], None] = lambda _: None) -> Finding:
    """Run a search to its end."""
    while True:
        try:
            step = next(search)
        except StopIteration as end:
            finding: Finding = end.value
            return finding
        watch(step)
