"""Options that several commands share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from gravad_engine.data.detectors import parse_detectors
from gravad_engine.errors import GravadError
from gravad_engine.jobs.settings import METHODS, NOISES, Settings

Command = Callable[..., Any]


class _Path(click.ParamType[Path]):
    """A path whose faults the engine reports, so that they read the same in every interface."""

    name = "path"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        return Path(value).expanduser().absolute()


def _curves(_: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, Path]:
    curves: dict[str, Path] = {}
    for value in values:
        detector, _equals, path = value.partition("=")
        if not path or detector.upper() in curves:
            raise click.BadParameter(f"give it once for each detector, as --{option.name} H1=FILE")
        curves[detector.upper()] = _Path()(path)
    return curves


def _writable(_: click.Context, __: click.Parameter, path: Path | None) -> Path | None:
    """Refuse now, and not after an hour of searching."""
    if path and (path.is_dir() or not path.parent.is_dir()):
        raise click.BadParameter(f"{path} is not a file in a folder that exists")
    return path


_SEARCH_OPTIONS = (
    click.option(
        "--method", type=click.Choice(METHODS), default=Settings.method, help="How to search."
    ),
    click.option(
        "--spins/--no-spins",
        default=None,
        help="Fit aligned spins.  [default: on for real data, off for sim:]",
    ),
    click.option(
        "--detectors",
        metavar="H1,L1",
        callback=lambda _, __, text: parse_detectors(text or ""),
        help="Which to use.  [default: all that have data; H1 for sim:]",
    ),
    click.option(
        "--strain",
        type=_Path(),
        metavar="FILE",
        multiple=True,
        help="An HDF5 strain file; repeat it for each detector.",
    ),
    click.option(
        "--strain-dir",
        type=_Path(),
        metavar="DIR",
        envvar="GRAVAD_STRAIN_DIR",
        show_envvar=True,
        help="A folder tree of files named H-H1_TAG-GPS-SECONDS.hdf5.",
    ),
    click.option(
        "--gps",
        type=float,
        metavar="T",
        help="Look within 0.15 s of T.  [default: the event's time; for files, all of the data]",
    ),
    click.option(
        "--psd",
        metavar="H1=FILE",
        multiple=True,
        callback=_curves,
        help="A noise curve: frequency and PSD.  [default: estimated from the data]",
    ),
    click.option(
        "--asd", metavar="H1=FILE", multiple=True, callback=_curves, help="The same, as an ASD."
    ),
    click.option(
        "--psd-dir",
        type=_Path(),
        metavar="DIR",
        help="Noise curves for many events, named EVENT_PSD_H1.txt or .txt.gz.",
    ),
    click.option(
        "--noise", type=click.Choice(NOISES), default=Settings.noise, help="Noise for sim:."
    ),
    click.option("--distance", metavar="MPC", default=Settings.distance, help="Distance for sim:."),
    click.option("--seed", metavar="N", default=Settings.seed, help="Seed for simulated noise."),
    click.option("--no-cache", is_flag=True, help="Search again even if the result is stored."),
)


def search_options(command: Command) -> Command:
    """Add the search options, and hand them to the command as one `settings` argument."""

    @functools.wraps(command)
    def with_settings(no_cache: bool, **given: Any) -> Any:
        chosen = {name: given.pop(name) for name in given.keys() & Settings.__match_args__}
        try:
            settings = Settings(**chosen, cache=not no_cache)
        except GravadError as error:
            raise click.UsageError(str(error)) from None
        return command(settings=settings, **given)

    return functools.reduce(lambda done, add: add(done), reversed(_SEARCH_OPTIONS), with_settings)


def output_options(command: Command) -> Command:
    command = click.option(
        "--csv",
        "csv_path",
        type=_Path(),
        metavar="FILE",
        callback=_writable,
        help="Also write the rows to this file.",
    )(command)
    return click.option("--json", "as_json", is_flag=True, help="Print one object a line.")(command)
