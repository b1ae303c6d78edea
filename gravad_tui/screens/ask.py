"""A question with a key for each answer."""

from collections.abc import Mapping
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import OptionList, Static
from textual.widgets.option_list import Option

from gravad_tui.model import words
from gravad_tui.widgets.bars import Hints


class Ask(ModalScreen[str | None]):
    """Gives the answer's key, or None for going back. Enter starts on the first answer."""

    AUTO_FOCUS = "OptionList"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", "back")]

    def __init__(self, title: str, text: str, answers: Mapping[str, str], name: str = "") -> None:
        super().__init__(name)
        self._heading, self._text, self._answers = title, text, answers

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_title = words.plain(self._heading)
            yield Static(words.plain(self._text))
            options = [
                Option(Text.assemble((f" {key}  ", "bold"), answer), key)
                for key, answer in self._answers.items()
            ]
            if options:
                yield OptionList(*options, compact=True)
        yield Hints()

    def on_key(self, event: events.Key) -> None:
        if event.key in self._answers:
            event.stop()
            self.dismiss(event.key)
        elif self._answers and event.key in ("j", "k"):
            self.app.simulate_key("down" if event.key == "j" else "up")

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(event.option.id)
