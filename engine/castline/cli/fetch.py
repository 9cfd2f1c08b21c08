"""`castline cast fetch`."""

import json
import sys
from dataclasses import asdict, astuple
from pathlib import Path
from typing import Any

import click

import castline
from castline import cast as casts
from castline import outputs
from castline.cli.messages import complain
from castline.cli.options import PATH, json_option, library_option


@click.command()
@click.argument("title", metavar="TITLE|ID")
@click.option("-o", "--output", "folder", type=PATH, required=True, metavar="DIR", help="The cast folder to add to.")
@click.option("--photos", type=click.IntRange(1), default=8, show_default=True, help="The most photos of a person.")
@click.option("--language", default="en", metavar="CODE", show_default=True, help="Of the title and the names.")
@click.option("--contact", metavar="EMAIL|URL", help="How Wikimedia can reach you; faster with one. [CASTLINE_CONTACT]")
@click.option("--server", hidden=True, help="The origin of a server that stands in for Wikimedia.")
@json_option
@library_option
def fetch(title: str, folder: Path, server: str | None, as_json: bool, library: Path | None, **options: Any) -> None:
    """Build a cast folder from Wikidata and Wikimedia Commons, given a title, an IMDb id or a Wikidata id."""
    try:
        with outputs.Bars() as bars:
            cast = castline.fetch_cast(
                title,
                folder,
                interactive=sys.stderr.isatty(),
                endpoints=casts.wikimedia.Endpoints.at(server) if server else None,
                progress=lambda done, total: bars.update("Photos", done, total),
                **options,
            )
    except castline.AmbiguousTitle as error:
        rows = [list(astuple(work)) for work in error.candidates]
        click.echo(outputs.table.aligned([["Id", "Title", "Year", "Description"], *rows]), err=True)
        raise
    if as_json:
        for person in cast.people:
            click.echo(json.dumps(asdict(person)))
    else:
        facts = ", ".join(filter(None, (cast.work.id, cast.work.year, cast.work.description)))
        click.echo(outputs.table.plain(f"{cast.work.title} ({facts})"))
        rows = [[person.name, person.character or "", person.wikidata, str(person.photos)] for person in cast.people]
        click.echo(outputs.table.aligned([["Person", "Character", "Wikidata", "Photos"], *rows], right=(3,)))
    pictured = sum(person.photos > 0 for person in cast.people)
    complain(f"fetched photos of {pictured} of {len(cast.people)} people are in {folder}")
    if unfinished := [person.name for person in cast.people if not person.complete]:
        complain(f"some photos of {', '.join(unfinished)} failed; fetch again to retry them")
    if unfinished or not pictured:
        sys.exit(1)
