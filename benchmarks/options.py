"""What the benchmarks' command lines share."""

from pathlib import Path

import click

folder = click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
injections = click.option("--injections", default=200, show_default=True)
seed = click.option("--seed", default=1, show_default=True)
