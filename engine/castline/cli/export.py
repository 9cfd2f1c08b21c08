"""`castline export`."""

import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO, get_args

import click

import castline
from castline import outputs
from castline.cli.messages import complain
from castline.cli.options import PATH, library_option
from castline.cli.reading import existing_library
from castline.errors import UsageError
from castline.outputs.formats import Format

output_option = click.option("-o", "--output", type=PATH, metavar="FILE", help="Where to write it. [default: stdout]")


def destination_of(output: Path | None, format: Format) -> Path | IO[bytes]:
    """The file that `-o` names, or else stdout."""
    if output is not None and str(output) != "-":
        return output
    if format == "mp4" and sys.stdout.isatty():
        raise UsageError("a video cannot be written to a terminal; give -o FILE")
    return sys.stdout.buffer


@click.command()
@click.argument("video", type=PATH)
@click.option("--format", type=click.Choice(get_args(Format)), required=True, help="What to write.")
@output_option
@library_option
def export(video: Path, format: Format, output: Path | None, library: Path | None) -> None:
    """Write a labelled video's result as data, subtitles, a timeline, a report, or a video with names."""
    destination = destination_of(output, format)
    with existing_library(library) as opened, ExitStack() as exits:
        progress = partial(exits.enter_context(outputs.Bars()).update, video) if format == "mp4" else None
        exported = castline.export(opened, video, format, destination, progress=progress)
    if exported.damage:
        complain(f"{video}: only partly read: {exported.damage}")
        sys.exit(1)
