"""One vector of bytes for each track, kept with its result.

A search scans them all. That needs no training and little memory, and leaves no second copy of anyone's face to keep
in step or to forget.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from castline.model import spans
from castline.model.arrays import Floats, Ints
from castline.model.tracks import Track
from castline.store import codecs
from castline.store.database import AMONG, Table, listed

BLOCK_RESULTS = 16


class FaceIndex(Table):
    def replace(self, result_id: int, tracks: Sequence[Track], vectors: Floats) -> None:
        self.delete([result_id])
        if tracks:
            times = np.rint(np.array([(t.start_s, t.end_s) for t in tracks]) * 1000).astype(spans.MILLISECONDS)
            row = result_id, times.tobytes(), codecs.pack_codes(vectors)
            self._db.run("INSERT INTO face_index VALUES (?, ?, ?)", *row)

    def delete(self, results: Iterable[int]) -> None:
        self._db.run(f"DELETE FROM face_index WHERE result_id {AMONG}", listed(results))

    def blocks(self, results: Sequence[int], dimensions: int) -> Iterator[tuple[Ints, Floats]]:
        """Some tracks' spans as moments, and their vectors times `codecs.code_scale`."""
        sql = f"SELECT result_id, spans, codes FROM face_index WHERE result_id {AMONG}"
        for start in range(0, len(results), BLOCK_RESULTS):
            if rows := self._db.run(sql, listed(results[start : start + BLOCK_RESULTS])):
                codes = codecs.unpack_codes(b"".join(row["codes"] for row in rows), dimensions)
                yield spans.unpack([row[:2] for row in rows]).reshape(-1, 2), codes
