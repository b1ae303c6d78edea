"""The command palette's entries, which come from the bindings."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from textual.app import App, SystemCommand
from textual.screen import Screen

from gravad_tui.keys import described, key_name
from gravad_tui.screens.home import TABS, HomeScreen


def commands(app: App[Any], screen: Screen[Any]) -> Iterator[SystemCommand]:
    if isinstance(screen, HomeScreen):
        yield from _of_tabs(screen)
        for binding in described(type(app)):
            run = partial(app.run_action, binding.action)
            yield SystemCommand(binding.tooltip, key_name(binding), run)
    else:
        for _, binding, *_ in screen.active_bindings.values():
            if binding.show and binding.action != "command_palette":
                press = partial(app.simulate_key, binding.key)
                yield SystemCommand(binding.description.capitalize(), key_name(binding), press)
    yield SystemCommand("Choose a theme", "From a list", app.action_change_theme)


def _of_tabs(home: HomeScreen) -> Iterator[SystemCommand]:
    """All that the tab in view can do, and what only the others can."""

    async def run(name: str, action: str) -> None:
        await home.app.run_action(action, await home.switch_to(name))

    for name, kind in TABS.items():
        for binding in described(kind, inherited=name == home.tab.id):
            where = f"{key_name(binding)} in {name.title()}"
            yield SystemCommand(binding.tooltip, where, partial(run, name, binding.action))
