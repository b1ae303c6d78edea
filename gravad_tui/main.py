"""The entry point of `gravad-tui`."""

import os
import sys

import click

from gravad_engine.cli import options, output
from gravad_engine.jobs.settings import Settings
from gravad_engine.jobs.worker import Worker

_PATIENCE = 1.5  # s; a step takes milliseconds


@click.command(context_settings=output.CONTEXT)
@click.version_option(package_name="gravad")
@options.settings_options()
def gravad_tui(settings: Settings) -> int:
    """Browse events and simulated signals, and search them. The options apply to every search."""
    if not sys.stdin.isatty():
        raise click.UsageError("the app needs a terminal; use `ssh -t`, or `gravad search`")
    from gravad_tui.app import GravadApp  # `--help` does without Textual

    worker = Worker(settings)
    app = GravadApp(worker)
    worker.start()
    try:
        app.run()
    finally:
        stopped = worker.stop(timeout=_PATIENCE)
    if not stopped:
        # The compiler cannot be interrupted, and Python aborts if it shuts down around it.
        # Files are written by renaming, so leaving now spoils nothing.
        os._exit(app.return_code or 0)
    return app.return_code or 0


def main() -> None:
    output.run_command(gravad_tui)
