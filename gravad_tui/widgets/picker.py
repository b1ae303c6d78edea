"""Marking targets and queueing them, which the Events and Grid tabs share."""

from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.widgets import TabPane

from gravad_tui.messages import QueueTargets

MARK = "*"


class Picker(TabPane):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("r", "run", "Run", tooltip="Queue the marked targets, or else the current one"),
        Binding("space", "mark", "Mark"),
        Binding("a", "mark_all", "Mark all", tooltip="Mark all that are shown, or unmark them"),
    ]
    marked: frozenset[str] = frozenset()

    def targets(self) -> list[str]:
        """Every target, in the order to queue them."""
        raise NotImplementedError

    def shown(self) -> list[str]:
        return self.targets()

    def current(self) -> list[str]:
        """The target under the cursor, if there is one."""
        raise NotImplementedError

    def redraw(self) -> None:
        raise NotImplementedError

    def action_run(self) -> None:
        marked = [target for target in self.targets() if target in self.marked]
        self.post_message(QueueTargets(marked or self.current()))
        self._set_marks(frozenset())

    def action_mark(self) -> None:
        self._set_marks(self.marked.symmetric_difference(self.current()))

    def action_mark_all(self) -> None:
        shown = frozenset(self.shown())
        self._set_marks(self.marked - shown if shown <= self.marked else self.marked | shown)

    def _set_marks(self, marked: frozenset[str]) -> None:
        self.marked = marked
        self.redraw()
