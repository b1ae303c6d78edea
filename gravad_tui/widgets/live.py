"""The search in progress, or the last one, and the batch so far; under every tab."""

from rich.text import Text
from textual.strip import Strip
from textual.widget import Widget

from gravad_tui.model import live
from gravad_tui.model.snapshot import Snapshot
from gravad_tui.widgets.bars import entitle, strip_of


class LivePanel(Widget):
    """One widget that draws its own lines: it changes all the time, on the engine's core."""

    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[Text] = []
        self._snapshot = Snapshot()

    def show(self, snapshot: Snapshot) -> None:
        if snapshot is not self._snapshot:
            self._snapshot = snapshot
            entitle(self, live.title(snapshot), live.place(snapshot))
            self.on_resize()

    def on_resize(self) -> None:
        if self.size and (lines := live.lines(self._snapshot, *self.size)) != self.lines:
            self.lines = lines
            self.refresh()

    def render_line(self, y: int) -> Strip:
        return strip_of(self, self.lines[y] if y < len(self.lines) else Text())
