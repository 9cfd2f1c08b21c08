"""`castline label`, `refine` and `demo`."""

import json
import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from castline.choices import Cost, Method
from castline.cli.messages import Bars, complain, saving
from castline.cli.options import (
    PATH,
    cast_option,
    engine_options,
    json_option,
    library_option,
    models_option,
    naming_options,
    ray_option,
)
from castline.cli.reading import existing_library
from castline.errors import UsageError

if TYPE_CHECKING:
    from castline.jobs.live import Update
    from castline.results import Result


def show(result: "Result", as_json: bool) -> None:
    from castline.outputs.table import render

    print(json.dumps(result.to_json()) if as_json else render(result), flush=True)
    if result.video.damage:
        complain(f"{result.video.path}: only partly read: {result.video.damage}")


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@naming_options
@click.option("--live", is_flag=True, help="Give provisional names while reading one file, pipe (-) or stream URL.")
@ray_option
@json_option
@engine_options
def label(
    paths: tuple[str, ...],
    cast: Path | None,
    method: Method,
    cost: Cost,
    live: bool,
    as_json: bool,
    ray: str | None,
    **options: Any,
) -> None:
    """Say who appears in videos, or in folders of them, for how long and when."""
    from castline.engine import Engine
    from castline.jobs.archive import Archive

    if live and (len(paths) > 1 or ray):
        raise UsageError("--live takes one file, pipe or URL, and no --ray")
    with Engine(**options) as engine:
        if live:
            from castline.jobs.live import label_live

            enrolled = engine.enrol(cast)
            all_done = _show_live(label_live(engine, paths[0], enrolled, method=method, cost=cost), as_json)
        else:
            with Bars() as bars, Archive(engine, ray=ray) as archive:
                enrolled, all_done = engine.enrol(cast), True
                for done, outcome in enumerate(
                    archive.label(paths, enrolled, method=method, cost=cost, progress=bars.update), 1
                ):
                    bars.remove(outcome.path)
                    bars.update("All videos", done, archive.planned)
                    if outcome.video_id is None:
                        complain(str(outcome.error))
                        all_done = False
                    else:
                        result = engine.library.labels.result(outcome.video_id, outcome.path)
                        show(result, as_json)
                        all_done &= result.video.complete
    sys.exit(0 if all_done and not enrolled.left_out else 1)


def _show_live(updates: Iterable["Update"], as_json: bool) -> bool:
    """Returns whether all the footage could be read."""
    from castline.outputs.table import render_update

    damage = None
    for update in updates:
        if update.tracks:
            click.echo(json.dumps(update.to_json()) if as_json else render_update(update))
        if update.result:
            show(update.result, as_json)
            return update.result.video.complete
        damage = update.damage
    if damage:
        complain(f"only partly read: {damage}")
    return not damage


@click.command()
@cast_option
@json_option
@library_option
@models_option
def refine(cast: Path | None, as_json: bool, library: Path | None, **options: Any) -> None:
    """Label every video in the library again, each with the help of the others."""
    from castline.engine import Engine
    from castline.jobs.refine import refine

    with existing_library(library) as opened, Bars() as bars:
        enrolled = None
        if cast:
            with Engine(library=opened.database.folder, **options) as engine:
                enrolled = engine.enrol(cast)
        if not opened.files.all():
            complain("the library is empty; label some videos first")
        for result in refine(opened, enrolled, progress=partial(bars.update, "Refining")):
            show(result, as_json)


@click.command()
@click.argument("folder", type=PATH, default="castline-demo")
@json_option
@engine_options
@click.pass_context
def demo(context: click.Context, /, folder: Path, library: Path | None, **options: Any) -> None:
    """Make a short clip in FOLDER from public-domain portraits, and label it."""
    from castline.demo import make_demo

    with saving(folder):
        clip, cast = make_demo(folder)
    complain(f"running: castline label {clip} --cast {cast}")
    context.invoke(label, paths=(str(clip),), cast=cast, library=library or folder / "library", **options)
