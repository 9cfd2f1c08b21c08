"""Whom each track of a result shows."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import groupby, starmap
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from castline.model.tracks import Track
from castline.store import codecs
from castline.store.database import AMONG, Table, listed

# Up to this many, reading the results' labels beats walking the whole library's in order of confidence.
FEW_RESULTS = 50


class Row(NamedTuple):
    result_id: int
    track: int
    source: int
    """The id of the stitched track that this is, or is a part of."""
    start_s: float
    end_s: float
    person: int | None
    grouped_as: int | None
    """The stranger that it was last grouped as."""
    confidence: float
    confirmed: bool
    by_appearance: bool
    is_still: bool


class Labels(Table):
    def replace(self, result_id: int, rows: Iterable[Row], former_names: Iterable[tuple[int, int]]) -> None:
        """`former_names` are pairs of a track and a person."""
        for table in ("labels", "former_names"):
            self._db.run(f"DELETE FROM {table} WHERE result_id = ?", result_id)
        self._db.run_many("INSERT INTO labels VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
        self._db.run_many("INSERT INTO former_names VALUES (?, ?, ?)", [(result_id, *pair) for pair in former_names])

    def _where(self, condition: str, *values: object) -> list[Row]:
        return list(starmap(Row, self._db.run(f"SELECT * FROM labels WHERE {condition}", *values)))

    def of_result(self, result_id: int) -> list[Row]:
        return self._where("result_id = ? ORDER BY track", result_id)

    def of_tracks(self, result_id: int, tracks: Iterable[int]) -> list[Row]:
        return self._where(f"result_id = ? AND track {AMONG} ORDER BY track", result_id, listed(tracks))

    def of_people(self, people: Collection[int]) -> list[Row]:
        return self._where(f"person_id {AMONG} ORDER BY result_id, track", listed(people))

    def once_of_people(self, people: Collection[int]) -> list[Row]:
        """The tracks that had one of these names under an earlier cast."""
        once = f"SELECT result_id, track FROM former_names WHERE person_id {AMONG}"
        return self._where(f"(result_id, track) IN ({once})", listed(people))

    def former_names(self, result_id: int) -> dict[int, set[int]]:
        """By track."""
        names = defaultdict(set)
        for track, person in self._db.run("SELECT track, person_id FROM former_names WHERE result_id = ?", result_id):
            names[track].add(person)
        return names

    def stranger_ids(self, rows: Iterable[Row]) -> dict[int | None, str]:
        """Of the people in these rows who have no name."""
        people = {person for row in rows for person in (row.person, row.grouped_as) if person}
        sql = f"SELECT id, stranger FROM people WHERE id {AMONG} AND name IS NULL"
        return self._db.mapping(sql, listed(people))

    def least_confident(
        self, results: Collection[int], people: Collection[int] | None, offset: int, limit: int
    ) -> list[Row]:
        """Those that nobody has confirmed."""
        # The plus keeps SQLite on an index that is in order of confidence.
        among = f"{'+' * (len(results) > FEW_RESULTS)}result_id {AMONG}"
        theirs, values = ("1", []) if people is None else (f"person_id {AMONG}", [listed(people)])
        order = "ORDER BY confidence LIMIT ? OFFSET ?"
        return self._where(f"NOT confirmed AND {among} AND {theirs} {order}", listed(results), *values, limit, offset)

    def longest(
        self, results: Collection[int], people: Collection[int], limit: int, *, surest: bool = False
    ) -> list[Row]:
        order = f"ORDER BY {'round(confidence, 2) DESC,' * surest} end_s - start_s DESC LIMIT ?"
        return self._where(f"result_id {AMONG} AND +person_id {AMONG} {order}", listed(results), listed(people), limit)

    def with_boxes(
        self,
        result_id: int,
        tracks: Iterable[int] | None = None,
        *,
        from_s: float = -np.inf,
        until_s: float = np.inf,
    ) -> list[tuple[Row, Track]]:
        """All, or these, with their geometry. With times, only those on screen then, and their boxes near then."""
        among, values = ("1", []) if tracks is None else (f"l.track {AMONG}", [listed(tracks)])
        rows = self._db.run(
            f"""SELECT l.*, s.shot, faceless, t.start_s, t.end_s, boxes FROM labels l JOIN results r ON r.id = result_id
            JOIN stitches s ON s.pass_id = r.pass_id AND s.track = source JOIN tracklets t ON t.id = tracklet_id
            WHERE result_id = ?1 AND l.end_s > ?2 AND l.start_s < ?3
            AND t.end_s >= max(l.start_s, ?2) AND t.start_s <= min(l.end_s, ?3) AND {among} ORDER BY l.track""",
            *(result_id, from_s, until_s, *values),
        )
        found = []
        for _, own in groupby(rows, itemgetter(1)):
            tracklets = sorted(own, key=itemgetter(-3))
            row, shot = Row(*tracklets[0][:-5]), tracklets[0][-5]
            boxes = codecs.unpack_boxes(b"".join(each[-1] for each in tracklets))
            if (row.start_s, row.end_s) != (tracklets[0][-3], tracklets[-1][-2]):
                boxes = boxes[(row.start_s <= boxes[:, 0]) & (boxes[:, 0] < row.end_s)]
            if len(boxes):
                faceless_s = codecs.unpack_spans(b"".join(each[-4] for each in tracklets))
                # A track that was kept on screen beyond its last sighting shows no face there.
                faceless_s += [(tracklets[-1][-2], row.end_s)] * (tracklets[-1][-2] < row.end_s)
                found.append((row, Track(row.track, shot, row.start_s, row.end_s, boxes, faceless_s=faceless_s)))
        return found
