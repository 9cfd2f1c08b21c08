"""What an earlier result said of each track, so that people keep their ids when a video is labelled again."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from castline.identity.marks import Part, same_faces
from castline.store.labels import Row
from castline.store.results import StoredResult
from castline.store.tables import Store


class History(NamedTuple):
    grouped_as: int | None
    """The stranger that the track was last grouped as."""
    stranger: str | None
    """Their stranger id, unless they have since been named."""
    was_alone: bool
    """It was that stranger's only track in this video."""
    names: frozenset[int]
    """The people that earlier casts took it for."""


NO_HISTORY = History(None, None, False, frozenset())


def histories(
    store: Store, earlier: StoredResult, pass_id: int, parts: Sequence[Part], *, keep_names: bool
) -> list[History]:
    """For each part of the tracks of `pass_id`. With `keep_names`, the earlier names count as former ones."""
    if earlier.pass_id == pass_id:
        rows, by_source = store.labels.of_result(earlier.id), defaultdict(list)
        for row in rows:
            by_source[row.source].append(row)
        candidates = [by_source[part.source] for part in parts]
    else:
        boxed, candidates = store.labels.with_boxes(earlier.id), [[] for _ in parts]
        rows = [row for row, _ in boxed]
        for old, new in same_faces([track for _, track in boxed], [part.track for part in parts]):
            candidates[new].append(rows[old])
    strangers, former = store.labels.stranger_ids(rows), store.labels.former_names(earlier.id)
    sizes = Counter(row.person for row in rows)

    def history(row: Row | None) -> History:
        if not row:
            return NO_HISTORY
        names = frozenset(former.get(row.track, ()))
        if keep_names and row.person and row.person not in strangers:
            names |= {row.person}
        was_alone = row.person in strangers and row.person == row.grouped_as and sizes[row.person] == 1
        return History(row.grouped_as, strangers.get(row.grouped_as), was_alone, names)

    return [history(_same_track(part, near)) for part, near in zip(parts, candidates, strict=True)]


def _same_track(part: Part, rows: list[Row]) -> Row | None:
    """The one that shares most time with it, if that is over half of the shorter's."""
    start_s, end_s, best, best_s = part.track.start_s, part.track.end_s, None, 0.0
    for row in rows:
        shared_s = min(row.end_s, end_s) - max(row.start_s, start_s)
        if shared_s > best_s and 2 * shared_s > min(row.end_s - row.start_s, end_s - start_s):
            best, best_s = row, shared_s
    return best
