"""Keys that several widgets share. A binding's tooltip is its line in the help and the palette."""

from collections.abc import Iterator

from textual.binding import Binding
from textual.dom import DOMNode

MOVES = (
    Binding("down,j", "move(1, 0)", show=False),
    Binding("up,k", "move(-1, 0)", show=False),
    Binding("left,h", "move(0, -1)", show=False),
    Binding("right,l", "move(0, 1)", show=False),
    Binding("home,g", "end(-1)", show=False),
    Binding("end,G", "end(1)", show=False),
)
PAGES = (
    Binding("pagedown,ctrl+d", "page(1)", show=False),
    Binding("pageup,ctrl+u", "page(-1)", show=False),
)
BACK = Binding("escape,q", "dismiss", "back", key_display="esc")


def described(kind: type[DOMNode], inherited: bool = False) -> Iterator[Binding]:
    """The bindings that have a line for the help, of a class and, if asked, of its bases."""
    seen = set()
    for base in kind.__mro__ if inherited else [kind]:
        for binding in vars(base).get("BINDINGS", ()):
            is_ours = base.__module__.startswith(__package__) and isinstance(binding, Binding)
            if is_ours and binding.tooltip and binding.key not in seen:
                seen.add(binding.key)
                yield binding


def key_name(binding: Binding) -> str:
    names = {"slash": "/", "question_mark": "?", "escape": "esc"}
    key = binding.key.partition(",")[0]
    return binding.key_display or names.get(key, key)
