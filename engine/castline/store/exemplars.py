"""The exemplars that `refine` gave each result."""

from collections.abc import Callable, Iterable, Sequence

from castline.model.evidence import Exemplar
from castline.store import codecs
from castline.store.database import AMONG, Table, listed

COLUMNS = "embedding, strength, seconds, person_id, tracks, source, source_pass"


class Exemplars(Table):
    def replace(self, result_id: int, exemplars: Sequence[Exemplar]) -> None:
        self._db.run("DELETE FROM exemplars WHERE result_id = ?", result_id)
        rows = [
            (
                *(result_id, codecs.pack(each.embedding, codecs.HALF), each.strength, each.seconds, each.person),
                *(codecs.pack(each.track_ids, codecs.ID), each.source, each.source_pass),
            )
            for each in exemplars
        ]
        self._db.run_many(f"INSERT INTO exemplars (result_id, {COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def _where(self, condition: str, value: object) -> list[tuple[int, int, Exemplar]]:
        sql = f"SELECT rowid, result_id, {COLUMNS} FROM exemplars WHERE {condition} ORDER BY rowid"
        return [
            (
                rowid,
                result_id,
                Exemplar(codecs.unpack(face, codecs.HALF), strength, seconds, person, codecs.unpack_ids(ids), *origin),
            )
            for rowid, result_id, face, strength, seconds, person, ids, *origin in self._db.run(sql, value)
        ]

    def of_result(self, result_id: int) -> list[Exemplar]:
        return [exemplar for _, _, exemplar in self._where("result_id = ?", result_id)]

    def delete_from(self, source: str, which: Callable[[Exemplar], bool] = lambda _: True) -> set[int]:
        """Delete those that were made from this video. Gives the results that had them."""
        return self._delete([found for found in self._where("source = ?", source) if which(found[2])])

    def delete_of(self, people: Iterable[int]) -> set[int]:
        """Likewise, those that carry one of these names."""
        return self._delete(self._where(f"person_id {AMONG}", listed(people)))

    def _delete(self, found: list[tuple[int, int, Exemplar]]) -> set[int]:
        self._db.run(f"DELETE FROM exemplars WHERE rowid {AMONG}", listed(rowid for rowid, _, _ in found))
        return {result_id for _, result_id, _ in found}
