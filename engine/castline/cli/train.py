"""`castline train`."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

import castline
from castline import outputs
from castline.choices import TRAINING_STEPS, SiameseInput
from castline.cli.options import PATH, all_of, choice, json_option, network_options

_training_options = all_of(
    click.argument("folder", type=PATH, metavar="DIR"),
    click.option("-o", "--output", type=PATH, required=True, metavar="FILE", help="The safetensors file to write."),
    click.option(
        "--steps", type=int, default=TRAINING_STEPS, show_default=True, help="How many batches to learn from."
    ),
    click.option(
        "--seed", type=int, default=0, show_default=True, help="Decides the split, the start and the batches."
    ),
    json_option,
    network_options,
)


@click.group()
def train() -> None:
    """Train the face verifier or the Siamese identifier. The same command again resumes."""


@train.command()
@_training_options
@click.option("--boxes", type=PATH, metavar="FILE.csv", help="Face boxes, to use instead of the detector's.")
def verifier(boxes: Path | None, **options: Any) -> None:
    """Learn to tell faces from false finds, on the photos in DIR."""
    _run(partial(castline.train_verifier, boxes=boxes), **options)


@train.command()
@_training_options
@choice("--on", SiameseInput, "pixels", "Learn from pixels, or only the classifier, on frozen embeddings.")
def siamese(on: SiameseInput, **options: Any) -> None:
    """Learn whether two faces are one person, on DIR's folder of photos for each person."""
    _run(partial(castline.train_siamese, on=on), **options)


def _run(
    training: Callable[..., dict[str, Any]],
    folder: Path,
    output: Path,
    steps: int,
    seed: int,
    as_json: bool,
    **options: Any,
) -> None:
    with castline.Engine(**options) as engine, outputs.Bars() as bars:
        facts = training(engine, folder, output, steps=steps, seed=seed, progress=bars.update)
    if as_json:
        click.echo(json.dumps({"path": str(output), **facts}))
        return
    rows = [
        [key.replace("_", " "), f"{value:.3f}" if isinstance(value, float) else f"{value:,}"]
        for key, value in facts["validation"].items()
    ]
    click.echo(f"Wrote {outputs.table.plain(str(output))}. On people that it never trained on:")
    click.echo(outputs.table.aligned(rows, right=(1,)))
