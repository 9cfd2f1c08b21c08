"""A result as one web page that needs no other file."""

import math
from base64 import b64encode
from collections.abc import Callable
from functools import cache
from heapq import nlargest
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from castline.model.results import NamedTrack, Result
from castline.outputs.roles import Role, named_roles, one_line, stranger_roles
from castline.outputs.table import clock

SHOWN_FACES = 8
SHOWN_STRANGERS = 12
MOST_TICKS = 8
TICK_STEPS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800)


def report(result: Result, portrait: Callable[[NamedTrack], bytes | None]) -> str:
    """`portrait` gives a track's face as a JPEG."""
    video, tracks = result.video, {track.id: track for track in result.tracks}

    @cache
    def face(track_id: int) -> str | None:
        jpeg = portrait(tracks[track_id])
        return f"data:image/jpeg;base64,{b64encode(jpeg).decode()}" if jpeg else None

    def clearest(role: Role) -> NamedTrack:
        surest = nlargest(SHOWN_FACES, role.tracks, lambda track: (track.confidence, track.end_s - track.start_s))
        # A sharp, well-lit face makes the largest JPEG.
        return max(surest, key=lambda track: len(face(track.id) or ""))

    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {
        "clock": clock,
        "share": lambda seconds: round(100 * seconds / video.duration_s, 3),
        "face": lambda track: face(track.id),
        "clearest": clearest,
        "samples": _samples,
    }
    template = environment.from_string(files(__package__).joinpath("report.html").read_text("utf-8"))
    return template.render(
        title=one_line(video.path.name),
        result=result,
        video=video,
        damage=one_line(video.damage or ""),
        people=named_roles(result),
        strangers=stranger_roles(result)[:SHOWN_STRANGERS],
        ticks=_ticks(video.duration_s),
    )


def _samples(role: Role) -> list[NamedTrack]:
    """Spread evenly over their tracks, rather than the best, so that a wrong name can show."""
    tracks = role.tracks
    return tracks[:: math.ceil(len(tracks) / SHOWN_FACES)]


def _ticks(duration_s: float) -> range:
    hours_s = 3600 * math.ceil(duration_s / 3600 / MOST_TICKS)
    step_s = next((step_s for step_s in TICK_STEPS_S if duration_s / step_s <= MOST_TICKS), hours_s)
    return range(0, math.ceil(duration_s), step_s)
