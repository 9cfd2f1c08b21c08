"""Results: a video's tracks, with the cast and method that labelled them."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass

from castline.model.cast import Labelling
from castline.store.database import AMONG, Table, listed


@dataclass(frozen=True)
class StoredResult:
    id: int
    pass_id: int
    """Of the stitching pass that gave its tracks."""
    fingerprint: str
    labelling: Labelling
    revision: int
    is_stale: bool


class Results(Table):
    def _where(self, condition: str, *values: object) -> list[StoredResult]:
        rows = self._db.run(
            f"""SELECT results.id, pass_id, fingerprint, revision, stale, digest, method, cost, refined, version
            FROM results JOIN passes ON passes.id = pass_id WHERE {condition} ORDER BY results.id""",
            *values,
        )
        return [
            StoredResult(
                id, pass_id, content, Labelling(cast, method, cost, bool(refined), version), revision, bool(stale)
            )
            for id, pass_id, content, revision, stale, cast, method, cost, refined, version in rows
        ]

    def all(self) -> list[StoredResult]:
        return self._where("1")

    def get(self, result_id: int | None) -> StoredResult | None:
        return next(iter(self._where("results.id = ?", result_id)), None)

    def of_content(self, fingerprint: str) -> list[StoredResult]:
        return self._where("fingerprint = ?", fingerprint)

    def stale(self) -> list[int]:
        return self._db.column("SELECT id FROM results WHERE stale")

    def add(self, stitching_pass: int, labelling: Labelling) -> int:
        sql = "INSERT INTO results (pass_id, digest, method, cost, refined, version) VALUES (?, ?, ?, ?, ?, ?)"
        return self._db.insert(sql, stitching_pass, *astuple(labelling))

    def update(self, result_id: int, labelling: Labelling) -> None:
        self._db.run(
            """UPDATE results SET (digest, method, cost, refined, version) = (?, ?, ?, ?, ?),
            stale = 0, revision = revision + 1 WHERE id = ?""",
            *(*astuple(labelling), result_id),
        )

    def mark_stale(self, result_ids: Iterable[int]) -> None:
        self._db.run(f"UPDATE results SET stale = 1, revision = revision + 1 WHERE id {AMONG}", listed(result_ids))

    def mark_contents_stale(self, fingerprints: Iterable[str]) -> None:
        sql = f"SELECT results.id FROM passes JOIN results ON pass_id = passes.id WHERE fingerprint {AMONG}"
        self.mark_stale(self._db.column(sql, listed(fingerprints)))

    def delete_unused(self, fingerprint: str) -> bool:
        """Those of this content that no path has. Says whether there were any."""
        sql = """DELETE FROM results WHERE pass_id IN (SELECT id FROM passes WHERE fingerprint = ?)
            AND NOT EXISTS (SELECT 1 FROM files WHERE result_id = results.id)"""
        return bool(self._db.change(sql, fingerprint))
