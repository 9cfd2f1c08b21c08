"""Tracklets with their faces, and the stitches that make tracks of them."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from operator import itemgetter

from castline.model.arrays import Bools
from castline.model.segments import Stitch
from castline.model.tracks import DescriptorKind, Descriptors, Track
from castline.store import codecs
from castline.store.database import AMONG, Table, listed

SEGMENT_SHIFT = 24
COLUMNS = "tracklets.id, start_s, end_s, boxes, faces, embeddings, is_sure, appearances, colours, faceless"


class Tracks(Table):
    def add_tracklets(self, faces_pass: int, segment: int, tracklets: Iterable[Track]) -> None:
        for each in tracklets:
            row_id = self._db.insert(
                "INSERT INTO tracklets VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                *(faces_pass, segment << SEGMENT_SHIFT | each.id, each.shot, each.start_s, each.end_s),
                *(codecs.pack(each.boxes, codecs.DOUBLE), *codecs.pack_views(each.faces), each.is_sure),
                *(*codecs.pack_views(each.appearances), codecs.pack(each.faceless_s, codecs.DOUBLE)),
            )
            self._add_crops(row_id, each.faces.crops)

    def _add_crops(self, row_id: int, crops: Sequence[bytes]) -> None:
        self._db.run_many("INSERT INTO crops VALUES (?, ?, ?)", [(row_id, *crop) for crop in enumerate(crops)])

    def tracklets(self, faces_pass: int) -> dict[int, list[Track]]:
        """By segment, without their crops."""
        found = defaultdict(list)
        sql = f"SELECT number, shot, {COLUMNS} FROM tracklets WHERE pass_id = ? ORDER BY number"
        for row in self._db.run(sql, faces_pass):
            segment, id = divmod(row[0], 1 << SEGMENT_SHIFT)
            found[segment].append(self._track(id, row, crops=False))
        return found

    def keep_faces(self, faces_pass: int, segment: int, id: int, kept: Bools | None) -> None:
        """Delete a tracklet's other faces and its colours, or with None the whole tracklet."""
        sql = f"SELECT number, shot, {COLUMNS} FROM tracklets WHERE pass_id = ? AND number = ?"
        (row,) = self._db.run(sql, faces_pass, segment << SEGMENT_SHIFT | id)
        if kept is None:
            self._db.run("DELETE FROM tracklets WHERE id = ?", row["id"])
            return
        faces = self._track(id, row, crops=True).faces.where(kept)
        self._db.run(
            "UPDATE tracklets SET faces = ?, embeddings = ?, appearances = x'', colours = x'' WHERE id = ?",
            *codecs.pack_views(faces),
            row["id"],
        )
        self._db.run("DELETE FROM crops WHERE tracklet_id = ?", row["id"])
        self._add_crops(row["id"], faces.crops)

    def add_stitches(self, stitching_pass: int, faces_pass: int, stitches: Mapping[tuple[int, int], Stitch]) -> None:
        """Tracklets that are in no track go, since nobody could see or forget their faces."""
        self._db.run_many(
            "INSERT INTO stitches SELECT ?, ?, id, ? FROM tracklets WHERE pass_id = ? AND number = ?",
            [
                (stitching_pass, *to, faces_pass, segment << SEGMENT_SHIFT | id)
                for (segment, id), to in stitches.items()
            ],
        )
        self._db.run(
            """DELETE FROM tracklets WHERE pass_id = ?
            AND NOT EXISTS (SELECT 1 FROM stitches WHERE tracklet_id = tracklets.id)""",
            faces_pass,
        )

    def stitched(self, stitching_pass: int, ids: Iterable[int] | None = None, *, crops: bool = False) -> list[Track]:
        """All tracks, or those with these ids, in order of id."""
        among, values = ("1", []) if ids is None else (f"track {AMONG}", [listed(ids)])
        rows = self._db.run(
            f"""SELECT track, stitches.shot, {COLUMNS} FROM stitches JOIN tracklets ON id = tracklet_id
            WHERE stitches.pass_id = ? AND {among} ORDER BY track""",
            *(stitching_pass, *values),
        )
        tracks = []
        for id, own in groupby(rows, itemgetter(0)):
            first, *later = (self._track(id, row, crops=crops) for row in own)
            in_order = sorted([first, *later], key=lambda each: each.start_s) if later else ()
            tracks.append(Track.joined(id, first.shot, in_order) if later else first)
        return tracks

    def clearest_crop(self, stitching_pass: int, track: int, start_s: float, end_s: float) -> bytes | None:
        """Of the faces that a track has in that time. A part of a split track may have none."""
        sql = f"""SELECT track, stitches.shot, {COLUMNS} FROM stitches JOIN tracklets ON id = tracklet_id
            WHERE stitches.pass_id = ? AND track = ?"""
        views = [
            (-faces.strengths[face], row["id"], face)
            for row in self._db.run(sql, stitching_pass, track)
            for faces in [self._track(track, row, crops=False).faces]
            for face in faces.during(start_s, end_s).nonzero()[0].tolist()
        ]
        sql = "SELECT jpeg FROM crops WHERE tracklet_id = ? AND face = ?"
        return self._db.value(sql, *min(views)[1:]) if views else None

    def _track(self, id: int, row: sqlite3.Row, *, crops: bool) -> Track:
        _, shot, row_id, start_s, end_s, boxes, faces, embeddings, is_sure, appearances, colours, faceless = row
        jpegs = self._db.column("SELECT jpeg FROM crops WHERE tracklet_id = ? ORDER BY face", row_id) if crops else ()
        geometry = id, shot, start_s, end_s, codecs.unpack_boxes(boxes)
        views: dict[DescriptorKind, Descriptors] = {}
        if faces:
            views["face"] = codecs.unpack_views(faces, embeddings, jpegs)
        if appearances:
            views["appearance"] = codecs.unpack_views(appearances, colours)
        return Track(*geometry, views, bool(is_sure), codecs.unpack_spans(faceless))
