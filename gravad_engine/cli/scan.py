"""`gravad scan`."""

from dataclasses import replace
from pathlib import Path

import click

from gravad_engine.cli import options, output
from gravad_engine.errors import GravadError
from gravad_engine.jobs import display, export
from gravad_engine.jobs.settings import Settings
from gravad_engine.scan import runner
from gravad_engine.scan.plan import Scan

_SETTINGS = (
    *("strain", "strain_dir", "detectors", "channel", "strain_start", "sample_rate"),
    *("psd", "asd", "spins", "cache"),
)


@click.command()
@click.argument("files", nargs=-1, metavar="[FILE]...")
@options.settings_options(*_SETTINGS)
@click.option("--gps-start", type=float, metavar="T", help="[default: where the data start]")
@click.option("--gps-end", type=float, metavar="T", help="[default: where they end]")
@click.option(
    "--max-rate",
    default=Scan.max_rate,
    metavar="N",
    help="Report candidates with up to N false alarms a year; signals and the best one always.",
)
@options.output_options
def scan(
    files: tuple[str, ...],
    settings: Settings,
    gps_start: float | None,
    gps_end: float | None,
    max_rate: float,
    as_json: bool,
    csv_path: Path | None,
) -> int:
    """Find, rank and store every candidate in long data, with no hint of where they are.

    Give the files with --strain or as arguments, or give --strain-dir. A scan that was stopped
    goes on from where it had got to.
    """
    settings = replace(settings, strain=(*settings.strain, *options.parse("strain", files)))
    try:
        request = Scan(settings, gps_start, gps_end, max_rate)
    except GravadError as error:
        raise click.UsageError(str(error)) from None
    with output.status_line() as show:
        outcome = runner.run(request, lambda progress: show(progress.describe()))
    for result in outcome.candidates:
        if result.verdict != "noise":
            for note in result.notes:
                output.say(f"{result.target}: {note}")
        if as_json:
            output.print_json(result.as_row())
    if not as_json:
        rows = [display.candidate_cells(result) for result in outcome.candidates]
        output.print_table(display.CANDIDATE_COLUMNS, rows, display.RESULT_CAPTION)
    live, slid = outcome.live_time, outcome.background_time
    output.say(f"{live:,.0f} s of live time, against {slid / 86400:,.3g} days of background")
    if csv_path:
        export.write_results(outcome.candidates, csv_path)
    if outcome.not_stored:
        raise GravadError(outcome.not_stored)
    return 0
