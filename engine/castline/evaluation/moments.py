"""Scores a result against who is on screen at a few moments, which takes minutes to write down."""

import math
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from castline.text import comparable

# A name is on the wrong head if its box is further than this from the right one, as a share of the picture's width.
MOST_OFFSET = 0.15


class Head(NamedTuple):
    x: float | None = None
    """Its place across the picture, from 0 to 1."""
    is_scored: bool = True
    """False where it is so nearly hidden that finding it and missing it are both right."""


class Moment(NamedTuple):
    time_s: float
    heads: Mapping[str, Head]
    """Of every cast member who is in the picture."""


def score_moments(moments: Sequence[Moment], result: dict[str, Any]) -> dict[str, Any]:
    """`result` is a result's JSON form."""
    shown, found, wrong = Counter[str](), Counter[str](), []
    spelling = {_as_typed(person["name"]): comparable(person["name"]) for person in result["people"]}
    for time_s, typed in moments:
        heads = {spelling.get(_as_typed(name), name): head for name, head in typed.items()}
        named = {comparable(p["name"]) for p in result["people"] if any(_covers(a, time_s) for a in p["appearances"])}
        mistaken = (named - heads.keys()) | _misplaced(result, time_s, heads)
        wrong += [{"time_s": time_s, "name": name} for name in sorted(mistaken)]
        scored = {name for name, head in heads.items() if head.is_scored}
        shown.update(scored)
        found.update(scored & named - mistaken)
    return {
        "moments": len(moments),
        "heads": shown.total(),
        "found": round(found.total() / shown.total(), 4) if shown else None,
        "people": [{"name": n, "heads": shown[n], "found": round(found[n] / shown[n], 4)} for n in sorted(shown)],
        "wrong": wrong,
    }


def _as_typed(name: str) -> str:
    return unicodedata.normalize("NFKC", comparable(name)).casefold().rstrip(".")


def _covers(span: dict[str, Any], time_s: float) -> bool:
    return bool(span["start_s"] <= time_s <= span["end_s"])


def _misplaced(result: dict[str, Any], time_s: float, heads: Mapping[str, Head]) -> set[str]:
    names = set()
    for track in result["tracks"]:
        if track["name"] and _covers(track, time_s) and not track.get("still"):
            x = heads.get(name := comparable(track["name"]), Head()).x
            box = min(track["boxes"], key=lambda box: abs(box[0] - time_s))
            if x is not None and not math.isclose(
                (box[1] + box[3]) / 2 / result["video"]["width"], x, abs_tol=MOST_OFFSET
            ):
                names.add(name)
    return names
