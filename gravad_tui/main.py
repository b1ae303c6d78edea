"""The entry point of `gravad-tui`."""

import sys

import click

from gravad_engine.cli import options, output
from gravad_engine.jobs.settings import Settings
from gravad_engine.jobs.worker import Worker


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
        if not worker.stop(timeout=0.5):
            output.say("waiting a few seconds for the compiler, which cannot be interrupted")
            worker.stop()
    return app.return_code or 0


def main() -> None:
    output.run_command(gravad_tui)
