"""`castline eval`."""

import json
from pathlib import Path
from typing import Any

import click

from castline import evaluation, outputs
from castline.cli.messages import saving
from castline.cli.options import PATH, json_option, library_option
from castline.cli.reading import existing_library
from castline.errors import UsageError
from castline.text import read_text


@click.command("eval")
@click.argument("result", type=PATH, metavar="VIDEO|RESULT.json")
@click.option("--truth", type=PATH, required=True, metavar="FILE", help="Tracks or moments, as JSON or CSV.")
@click.option("--plot", type=PATH, metavar="FILE", help="Draw the confusion matrix to a .png, .svg or .pdf file.")
@json_option
@library_option
def evaluate(result: Path, truth: Path, plot: Path | None, as_json: bool, library: Path | None) -> None:
    """Score a labelled video, or saved `label --json` output, against ground truth."""
    expected = evaluation.truth.read_truth(truth)
    by_moments = isinstance(expected[0], evaluation.moments.Moment)
    if plot and by_moments:
        raise UsageError("--plot needs a truth of tracks, since moments give no confusion matrix")
    score: Any = evaluation.moments.score_moments if by_moments else evaluation.scoring.score
    if result.suffix.lower() in (".json", ".jsonl"):
        text = read_text(result)
        try:
            scores = score(expected, json.loads(text))
        except (ValueError, KeyError, TypeError):
            raise UsageError(f"{result}: not the `label --json` output of one video") from None
    else:
        with existing_library(library) as opened:
            scores = score(expected, opened.result(result).to_json())
    figures, render = (scores, _render_moments) if by_moments else (scores.to_json(), _render)
    click.echo(json.dumps(figures) if as_json else render(figures))
    if plot:
        with saving(plot):
            evaluation.plot.plot_confusion(scores, plot)


def _render_moments(scores: dict[str, Any]) -> str:
    rows = [[person["name"], str(person["heads"]), f"{person['found']:.1%}"] for person in scores["people"]]
    wrong = [
        f"{outputs.table.plain(each['name'])} at {outputs.table.clock(each['time_s'])}" for each in scores["wrong"]
    ]
    return "\n".join(
        [
            f"Found {scores['found'] or 0:.1%} of {scores['heads']} heads at {scores['moments']} moments",
            outputs.table.aligned([["Person", "Heads", "Found"], *rows], right=(1, 2)),
            f"Wrong names: {', '.join(wrong) or 'none'}",
        ]
    )


def _render(scores: dict[str, Any]) -> str:
    rows = [
        [
            person["name"],
            str(person["tracks"]),
            *("-" if person[key] is None else f"{person[key]:.1%}" for key in ("precision", "recall")),
        ]
        for person in scores["people"]
    ]
    return (
        "Track accuracy {accuracy:.1%} of {tracks}; timing {timing:.1%}; {not_found} not found; "
        "{strangers_named} of {strangers} strangers named\n"
    ).format(**scores) + outputs.table.aligned([["Person", "Tracks", "Precision", "Recall"], *rows], right=(1, 2, 3))
