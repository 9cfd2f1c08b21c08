"""What timelines and edit decision lists are made of: stretches of footage, each with its reel and timecode."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from castline.model.results import Hit, Video
from castline.outputs.roles import Role, one_line
from castline.outputs.source import Source
from castline.outputs.timecode import Timecode

CLASSIC_REEL_LENGTH, LONGEST_REEL = 8, 32
# In an EDL these mean black, colour bars and an unknown source.
RESERVED_REELS = {"BL", "BLK", "BLACK", "BARS", "AX", "AUX"}


@dataclass(frozen=True)
class Reel:
    name: str
    video: Video
    timecode: Timecode
    has_sound: bool

    @property
    def file_name(self) -> str:
        return one_line(self.video.path.name)


@dataclass(frozen=True)
class Select:
    reel: Reel
    frames: range
    person: str | None = None
    facts: dict[str, Any] = field(default_factory=dict)


def reels_of(footage: Iterable[tuple[Video, Source]]) -> list[Reel]:
    """Each keeps the file's own reel name, or gets one from its file name that no other has."""
    footage = list(footage)
    taken = RESERVED_REELS | {source.reel for _, source in footage}
    reels = []
    for number, (video, source) in enumerate(footage, 1):
        name = _token(source.reel or "")[:LONGEST_REEL]
        if not name:
            name = stem = _token(video.path.stem).upper()[:CLASSIC_REEL_LENGTH] or "REEL"
            while name in taken:
                name, number = stem[: CLASSIC_REEL_LENGTH - len(f"_{number}")] + f"_{number}", number + 1
            taken.add(name)
        reels.append(Reel(name, video, Timecode.of(source), bool(source.sounds)))
    return reels


def selects_of(role: Role, reel: Reel) -> list[Select]:
    return [
        Select(
            reel,
            reel.timecode.frames(stay.start_s, stay.end_s),
            role.title,
            {"confirmed": stay.confirmed, "confidence": stay.confidence},
        )
        for stay in role.stays
    ]


def select_of(hit: Hit, reel: Reel) -> Select:
    facts = {} if hit.likeness is None else {"likeness": round(hit.likeness, 3)}
    return Select(reel, reel.timecode.frames(hit.start_s, hit.end_s), facts=facts)


def _token(text: str) -> str:
    unaccented = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return re.sub(r"\W+", "_", unaccented).strip("_")
