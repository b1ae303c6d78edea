"""Asking where to write the CSV."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Input, Label

from gravad_engine.errors import GravadError
from gravad_engine.jobs.display import one_line

_HINT = "enter writes the file; escape goes back"


class ExportDialog(ModalScreen[None]):
    AUTO_FOCUS = "Input"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", "Back")]

    def __init__(self, count: int, write: Callable[[Path], None]) -> None:
        super().__init__()
        self._count, self._write = count, write
        self._may_replace: Path | None = None
        self._message = Label(_HINT, markup=False)

    def compose(self) -> ComposeResult:
        with Vertical() as box:
            box.border_title = f"Export {self._count} result(s) as CSV"
            yield Input(time.strftime("gravad-%Y%m%d-%H%M%S.csv"))
            yield self._message

    def on_input_changed(self) -> None:
        self._may_replace = None
        self._message.update(_HINT)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        path = Path(os.path.expanduser(event.value.strip())).absolute()
        if os.path.isfile(path) and path != self._may_replace:
            self._may_replace = path
            self._message.update(one_line(f"{path} exists; press enter again to replace it"))
            return
        try:
            self._write(path)
        except GravadError as error:
            self._message.update(one_line(str(error)))
        else:
            self.dismiss()
