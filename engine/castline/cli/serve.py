"""`castline serve`."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import click

import castline
from castline.cli.options import device_option, library_option, models_option


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="Any address but loopback needs a token.")
@click.option("--port", type=click.IntRange(0, 65535), default=8750, show_default=True, help="0 takes a free one.")
@click.option("--token", envvar="CASTLINE_TOKEN", help="[CASTLINE_TOKEN; default: a random one, where one is needed]")
@library_option
@models_option
@device_option
def serve(library: Path | None, **options: Any) -> None:
    """Browse, search and correct the library in a browser."""
    with castline.Library(library) as opened, suppress(KeyboardInterrupt):
        castline.serve(opened, **options)
