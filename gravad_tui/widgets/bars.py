"""The line of tabs at the top, and the line of keys at the bottom."""

from rich.style import Style
from rich.text import Text
from textual.binding import Binding
from textual.content import Content
from textual.strip import Strip
from textual.widget import Widget

from gravad_tui.keys import key_name
from gravad_tui.model import words

_ALWAYS = ("escape", "question_mark", "q")  # the last hints to be dropped


def strip_of(widget: Widget, line: Text, style: Style | None = None) -> Strip:
    """One line of a widget that draws its own."""
    strip = Strip(line.render(widget.app.console))
    return strip.adjust_cell_length(widget.size.width).apply_style(style or widget.rich_style)


def entitle(widget: Widget, title: Text, subtitle: Text | None = None) -> None:
    """Setting a title repaints all that is inside the border, even if it is the same."""
    for name, text in (("border_title", title), ("border_subtitle", subtitle)):
        if text is not None and Content.from_rich_text(text).markup != getattr(widget, name):
            setattr(widget, name, text)


class Line(Widget):
    """Text that is laid out once, so that changing it repaints nothing else."""

    auto_links = False
    ALLOW_SELECT = False

    def __init__(self, text: Text | None = None, classes: str | None = None) -> None:
        super().__init__(classes=classes)
        self.text = text or Text()

    def show(self, text: Text) -> None:
        if (text, text.style) != (self.text, self.text.style):
            self.text = text
            self.refresh()

    def render(self) -> Text:
        return Text.assemble(self.text)  # Textual would read a whole text's style as CSS


class TabBar(Line):
    def show_tabs(self, badges: dict[str, str], active: str, options: str) -> None:
        line = Text.assemble((" GravAD ", "bold blue"))
        for key, (name, badge) in enumerate(badges.items(), 1):
            tab = Text.assemble((f" {key} ", "" if name == active else "dim"), f"{name.title()} ")
            tab.append(f"{badge} " if badge else "", "" if name == active else "cyan")
            tab.stylize("bold reverse" if name == active else "")
            line += tab.on(click=f"app.show('{name}')") + " "
        self.show(line + words.plain(f" {options}", "yellow"))


class Hints(Line):
    """The keys that work now, as many as fit; those in a focused widget's `HINTS` come first.

    Textual's footer mounts a widget for each key, which takes longer than switching tabs does.
    """

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.refresh())

    def render(self) -> Text:
        active = {
            key: a.binding for key, a in self.screen.active_bindings.items() if a.binding.show
        }
        nodes = (self.screen.focused or self.screen).ancestors_with_self
        first = [key for node in nodes for key in getattr(node, "HINTS", ())]
        bindings = [active[key] for key in (*_ALWAYS, *first, *active) if key in active]
        hints: dict[Binding, Text] = {}
        room = self.size.width
        for binding in bindings:
            if any(binding.action == other.action for other in hints):
                continue
            hint = Text.assemble((f" {key_name(binding)}", "bold cyan"), f" {binding.description} ")
            hint.stylize(Style.on(click=f"app.simulate_key('{binding.key}')"))
            if (room := room - len(hint)) >= 0:
                hints[binding] = hint
        return Text().join(hints[b] for b in sorted(hints, key=lambda b: b.key in _ALWAYS))
