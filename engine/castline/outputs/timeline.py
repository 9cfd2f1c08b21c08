"""Appearances and search hits as OpenTimelineIO timelines."""

from collections.abc import Iterable, Sequence
from typing import Any

from opentimelineio import core, schema  # type: ignore[import-untyped]
from opentimelineio.opentime import RationalTime, TimeRange  # type: ignore[import-untyped]

from castline.model.results import Result
from castline.outputs.roles import named_roles
from castline.outputs.selects import Reel, Select, selects_of


def people_timeline(result: Result, reel: Reel) -> str:
    """The whole video, under a track for each person that holds the same footage where they appear."""
    whole = _whole(reel)
    tracks = _end_to_end([whole])
    for role in named_roles(result):
        items, next_frame = [], whole.frames.start
        for select in selects_of(role, reel):
            if gap := range(next_frame, select.frames.start):
                items.append(schema.Gap(source_range=_range(range(len(gap)), reel)))
            # Two appearances can round to the same frame.
            if frames := range(max(select.frames.start, next_frame), select.frames.stop):
                items.append(_clip(Select(reel, frames, select.person, select.facts)))
                next_frame = frames.stop
        tracks.append(schema.Track(role.title, items))
    start = RationalTime(whole.frames.start, reel.timecode.rate)
    return _serialised(reel.file_name, tracks, start, {"castline": _origin(reel)})


def selects_timeline(title: str, selects: Sequence[Select]) -> str:
    start = RationalTime(0, selects[0].reel.timecode.rate) if selects else None
    return _serialised(title, _end_to_end(selects), start, {})


def _end_to_end(selects: Sequence[Select]) -> list[schema.Track]:
    tracks = [schema.Track("Picture", list(map(_clip, selects)))]
    if any(select.reel.has_sound for select in selects):
        items = [
            _clip(s) if s.reel.has_sound else schema.Gap(source_range=_range(range(len(s.frames)), s.reel))
            for s in selects
        ]
        tracks.append(schema.Track("Sound", items, kind=schema.TrackKind.Audio))
    return tracks


def _clip(select: Select) -> schema.Clip:
    reel = select.reel
    media = schema.ExternalReference(
        reel.video.path.absolute().as_uri(), _range(_whole(reel).frames, reel), {"castline": _origin(reel)}
    )
    # Adapters to other editing formats look for the reel under this key.
    metadata = {"castline": select.facts, "cmx_3600": {"reel": reel.name}}
    return schema.Clip(select.person or reel.file_name, media, _range(select.frames, reel), metadata)


def _whole(reel: Reel) -> Select:
    return Select(reel, reel.timecode.frames(0, reel.video.duration_s))


def _range(frames: range, reel: Reel) -> TimeRange:
    return TimeRange(RationalTime(frames.start, reel.timecode.rate), RationalTime(len(frames), reel.timecode.rate))


def _origin(reel: Reel) -> dict[str, Any]:
    return {"fingerprint": reel.video.fingerprint, "models": reel.video.models}


def _serialised(
    title: str, tracks: Iterable[schema.Track], start: RationalTime | None, metadata: dict[str, Any]
) -> str:
    # The adapter registry would give the same text, after loading every installed plugin.
    return f"{core.serialize_json_to_string(schema.Timeline(title, list(tracks), start, metadata), indent=1)}\n"
