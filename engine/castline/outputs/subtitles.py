"""Who is on screen, as SubRip or WebVTT subtitles."""

import html
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise

from castline.model.results import Result
from castline.outputs.roles import named_roles, one_line

# SubRip has no escapes, and players obey <tags>, {overrides} and \N, so these become look-alikes.
SUBRIP_LOOKALIKES = str.maketrans("<>{}\\", "\u2039\u203a\uff5b\uff5d\uff3c")


def srt(result: Result) -> str:
    return "".join(
        f"{number}\n{_stamp(start_ms, ',')} --> {_stamp(end_ms, ',')}\n{text.translate(SUBRIP_LOOKALIKES)}\n\n"
        for number, (start_ms, end_ms, text) in enumerate(_cues(result), 1)
    )


def vtt(result: Result) -> str:
    origin = one_line(f"fingerprint {result.video.fingerprint}, models {result.video.models}")
    return f"WEBVTT\n\nNOTE {html.escape(origin)}\n\n" + "".join(
        f"{_stamp(start_ms, '.')} --> {_stamp(end_ms, '.')}\n{html.escape(text, quote=False)}\n\n"
        for start_ms, end_ms, text in _cues(result)
    )


def _cues(result: Result) -> Iterator[tuple[int, int, str]]:
    """One for each stretch with the same people, since many players show only one cue at a time."""
    changes: dict[int, Counter[str]] = defaultdict(Counter)
    for role in named_roles(result):
        for stay in role.stays:
            changes[round(stay.start_s * 1000)][role.title] += 1
            changes[round(stay.end_s * 1000)][role.title] -= 1
    present: Counter[str] = Counter()
    for start_ms, end_ms in pairwise(sorted(changes)):
        present += changes[start_ms]
        if present:
            yield start_ms, end_ms, ", ".join(sorted(present))


def _stamp(milliseconds: int, mark: str) -> str:
    seconds, milliseconds = divmod(milliseconds, 1000)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{mark}{milliseconds:03}"
