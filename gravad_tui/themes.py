"""Text is styled with the 16 named colours. A theme says what they look like.

The bright ones are backgrounds for black text, so they are pale in both themes.
"""

from dataclasses import replace

from rich.color import Color
from rich.terminal_theme import TerminalTheme
from textual.theme import BUILTIN_THEMES, Theme

_BRIGHT = "6b7385 f08c8c 8fd19e f0d47f 82aaf0 d9a8ea 9ddbe0 ffffff"

DARK = Theme(
    "gravad-dark",
    primary="#5f9cf0",
    accent="#f0b85f",
    foreground="#d8dee9",
    background="#12161f",
    surface="#1a202c",
    panel="#242c3c",
    success="#6fcf8b",
    warning="#e8c264",
    error="#f27878",
    variables={"cursor": "#2c4268", "line": "#46526b"},
)
LIGHT = Theme(
    "gravad-light",
    primary="#1f5fc4",
    accent="#a85400",
    foreground="#1f2530",
    background="#fbfbf8",
    surface="#f0f0ec",
    panel="#e2e4e6",
    success="#17733a",
    warning="#8a6200",
    error="#c22626",
    dark=False,
    variables={"cursor": "#cfdff7", "line": "#9aa3b2"},
)
_ANSI = BUILTIN_THEMES["ansi-dark"]
# For 16 colours or none: the terminal's own, on its own background, be that dark or light.
TERMINAL = replace(
    _ANSI,
    name="gravad-terminal",
    accent="ansi_magenta",
    variables=_ANSI.variables
    | {
        "input-cursor-foreground": "ansi_default",
        "input-cursor-background": "ansi_default",
        "input-cursor-text-style": "reverse",
        "scrollbar-background": "ansi_default",
        "line": "ansi_default",
    },
)
THEMES = (DARK, LIGHT, TERMINAL)
# For Textual's own themes, which the palette also offers.
FALLBACKS = {"cursor": "#80808055", "line": "#808080"}


def palette(theme: Theme) -> TerminalTheme:
    def rgb(code: str | None) -> tuple[int, int, int]:
        return Color.parse(f"#{str(code).lstrip('#')}").get_truecolor()

    magenta, cyan = ("c792ea", "5fd0dc") if theme.dark else ("8e35b8", "0b7285")
    normal = ("12161f", theme.error, theme.success, theme.warning, theme.primary, magenta, cyan)
    return TerminalTheme(
        rgb(theme.background),
        rgb(theme.foreground),
        [rgb(code) for code in (*normal, theme.foreground)],
        [rgb(code) for code in _BRIGHT.split()],
    )
