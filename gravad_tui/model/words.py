"""Small things as text. Styles name only the 16 colours, which each theme then picks."""

import math
import re
from collections.abc import Sequence

from rich.text import Text

from gravad_engine.jobs import display
from gravad_engine.jobs.comparison import Comparison
from gravad_engine.jobs.result import Result

MARK = "*"
PAPER_TEMPLATES = 8.67  # the paper's mean for one event in one detector
_BARS = "▁▂▃▄▅▆"  # not the full height, or rows would run together
_VERDICTS = {"signal": "green", "marginal": "yellow", "glitch": "red"}
_STATES = {"done": "green", "cached": "green", "failed": "red", "cancelled": "dim", "waiting": ""}


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def duration(seconds: float) -> str:
    if seconds < 1:
        return "<1 s"
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def plain(text: str, style: str = "") -> Text:
    """Users' text, which is neither markup nor control codes."""
    return Text.assemble((display.one_line(text), style))


def label(target: str, options: str) -> Text:
    """A narrow column has no room for the names of options whose values speak for themselves."""
    brief = re.sub(r"\b(method|effort)=", "", options)
    return Text.assemble(plain(target), plain(f" {brief}".rstrip(), "dim"))


def verdict(result: Result, assessing: bool = False) -> Text:
    if assessing:
        return state("assessing")
    return plain(display.verdict(result), _VERDICTS.get(result.verdict or "", "dim"))


def compared(comparison: Comparison) -> list[tuple[str, ...]]:
    """The command line's cells, with narrower intervals."""
    rows = display.comparison_cells(comparison)
    return [tuple(cell.replace(" to ", "…") for cell in cells) for cells in rows]


def state(status: str) -> Text:
    return plain(status, _STATES.get(status, "bold cyan"))


def finite(values: Sequence[float]) -> list[float]:
    return [value for value in values if math.isfinite(value)]


def sparkline(values: Sequence[float], width: int) -> Text:
    """From the lowest value to the highest, stretched or squeezed to `width`."""
    if not (values := finite(values)):
        return Text()
    low, span = min(values), max(values) - min(values)
    starts = [index * len(values) // width for index in range(width + 1)]
    peaks = (max(values[starts[i] : max(starts[i + 1], starts[i] + 1)]) for i in range(width))
    levels = ((peak - low) / span if span else 1 for peak in peaks)
    return Text("".join(_BARS[round(level * (len(_BARS) - 1))] for level in levels), "blue")


def progress_bar(share: float, width: int) -> Text:
    full = int(share * width)
    return Text.assemble(("█" * full, "cyan"), ("░" * (width - full), "dim"))
