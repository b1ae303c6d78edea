"""Every key, from the bindings themselves."""

from collections.abc import Iterable
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import ModalScreen
from textual.widgets import Static

from gravad_tui.keys import BACK, described, key_name
from gravad_tui.screens.grid import GridTab
from gravad_tui.screens.queue import QueueTab
from gravad_tui.screens.results import ResultsTab
from gravad_tui.screens.tab import Tab
from gravad_tui.screens.table_tab import TableTab
from gravad_tui.widgets.bars import Hints
from gravad_tui.widgets.scroller import Scroller

_MOVING = {
    "j k ↑ ↓": "Up and down; g G and the page keys go further",
    "h l ← →": "Sideways; a table has more columns where it shows ›",
}
_FILTERS = {
    "gwtc-3": "Rows that have this word; several terms must all hold",
    "!sim": "Rows that do not have it",
    "snr>12": "A column's name or its start, then < <= = != >= or >",
    "local": "Events with strain on this machine; done, those with a result",
}


class HelpScreen(ModalScreen[None]):
    AUTO_FOCUS = "Scroller"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("question_mark", "dismiss", show=False),
        BACK,
    ]

    def compose(self) -> ComposeResult:
        sections = {
            "Every tab": _lines(described(Tab)) | _MOVING,
            "Anywhere": _lines(described(type(self.app))),
            "Tables": _lines(described(TableTab)),
            "Grid": _lines(described(GridTab)),
            "Queue": _lines(described(QueueTab)),
            "Results": _lines(described(ResultsTab)),
            "Filters": _FILTERS,
        }
        text = Text()
        for heading, lines in sections.items():
            text.append(f"{heading}\n", "bold blue")
            for keys, meaning in lines.items():
                text.append(f"{keys:>8}  ", "bold cyan").append(f"{meaning}\n")
            text.append("\n")
        text.rstrip()
        with Scroller(Static(text), classes="dialog") as box:
            box.border_title, box.border_subtitle = "Keys", "j k scroll"
        yield Hints()


def _lines(bindings: Iterable[Binding]) -> dict[str, str]:
    return {key_name(binding): binding.tooltip for binding in bindings}
