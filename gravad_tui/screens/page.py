"""A screen that covers the tabs, and that can keep up with the results."""

from typing import ClassVar

from textual.binding import BindingType
from textual.screen import ModalScreen

from gravad_tui.keys import BACK
from gravad_tui.model.snapshot import Snapshot


class Page(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [BACK]

    def show(self, snapshot: Snapshot) -> None:
        """The app calls this whenever anything has changed."""
