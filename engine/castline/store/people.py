"""One row for each person, named or not."""

from collections.abc import Collection
from itertools import starmap

from castline.model.people import Directory, NamedPerson, Renaming
from castline.store.database import AMONG, Database, Table, listed

IN_CAST = "EXISTS (SELECT 1 FROM cast_members WHERE person_id = people.id)"
APPEARS = "EXISTS (SELECT 1 FROM presence WHERE person_id = people.id)"


class People(Table):
    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self._latest: tuple[object, Directory] | None = None

    def directory(self) -> Directory:
        with self._db.transaction(writes=False):
            revision = self._db.revision
            if not self._latest or self._latest[0] != revision:
                people = self._db.run(
                    f"SELECT id, name, played_by, {IN_CAST} OR {APPEARS} FROM people WHERE name NOT NULL"
                )
                renamings = self._db.run(
                    "SELECT id, person_id, new_name, into_id FROM corrections WHERE fingerprint IS NULL ORDER BY id"
                )
                self._latest = revision, Directory(starmap(NamedPerson, people), starmap(Renaming, renamings))
            return self._latest[1]

    def add(self, name: str) -> int:
        return self._db.insert("INSERT INTO people (name) VALUES (?)", name)

    def first_called(self, name: str) -> int | None:
        """Whoever has this as their first name, unless it is a character's."""
        sql = "SELECT id FROM people WHERE name = ? AND played_by IS NULL ORDER BY id LIMIT 1"
        person: int | None = self._db.value(sql, name)
        return person

    def enrol(self, name: str) -> int:
        """The person whose photos have this name, who may be new."""
        person = self.first_called(name) or self.add(name)
        self._db.run("UPDATE people SET is_enrolled = 1 WHERE id = ? AND NOT is_enrolled", person)
        return person

    def character(self, name: str, actor: int) -> int:
        """Two actors of one part are two people. A name that so far only corrections hold is taken to be this one."""
        person: int = self._db.value("SELECT id FROM people WHERE name = ? AND played_by = ?", name, actor)
        if not person:
            unseen = f"SELECT id FROM people WHERE name = ? AND played_by IS NULL AND NOT is_enrolled AND NOT {APPEARS}"
            person = self._db.value(unseen, name) or self.add(name)
            self._db.run("UPDATE people SET played_by = ?, is_enrolled = 1 WHERE id = ?", actor, person)
        return person

    def stranger(self, stranger_id: str) -> int:
        """The person with this stranger id, who may be new."""
        known = self._db.value("SELECT id FROM people WHERE stranger = ?", stranger_id)
        return known or self._db.insert("INSERT INTO people (stranger) VALUES (?)", stranger_id)

    def seen_as(self, stranger_id: str) -> int | None:
        """The person with this stranger id, if they appear."""
        person: int | None = self._db.value(f"SELECT id FROM people WHERE stranger = ? AND {APPEARS}", stranger_id)
        return person

    def stranger_ids_in_use(self, prefix: str = "") -> set[str]:
        """Those that begin so, of people who appear or have been named."""
        sql = f"SELECT stranger FROM people WHERE stranger BETWEEN ?1 AND ?1 || '~' AND (name NOT NULL OR {APPEARS})"
        return set(self._db.column(sql, prefix))

    def name_stranger(self, person: int, name: str) -> None:
        self._db.run("UPDATE people SET name = ? WHERE id = ?", name, person)

    def unname_strangers(self) -> list[int]:
        """Those whose name no correction or cast holds any more become strangers again. Gives their ids."""
        people = self._db.column(
            """SELECT id FROM people WHERE name NOT NULL AND +stranger NOT NULL AND NOT is_enrolled
            AND NOT EXISTS
                (SELECT 1 FROM corrections WHERE person_id = people.id AND kind IN ('name', 'rename', 'merge'))
            AND NOT EXISTS (SELECT 1 FROM corrections WHERE into_id = people.id)"""
        )
        self._db.run(f"UPDATE people SET name = NULL WHERE id {AMONG}", listed(people))
        return people

    def delete(self, people: Collection[int]) -> None:
        """With their labels, appearances, exemplars and corrections. They must be in no cast."""
        self._db.run(f"DELETE FROM people WHERE id {AMONG}", listed(people))

    def delete_unused(self, *, strangers: bool = False) -> None:
        """Those whom nothing points at. Finding such strangers reads every label."""
        holders = [
            *((table, "person_id") for table in ("labels", "corrections", "cast_members", "former_names", "exemplars")),
            *(("corrections", "into_id"), ("cast_members", "alias_id")),
        ]
        unused = " AND ".join(f"NOT EXISTS (SELECT 1 FROM {table} WHERE {key} = people.id)" for table, key in holders)
        self._db.run(f"DELETE FROM people WHERE name NOT NULL AND +stranger IS NULL AND NOT is_enrolled AND {unused}")
        if strangers:
            ungrouped = "id NOT IN (SELECT grouped_as FROM labels WHERE grouped_as NOT NULL)"
            self._db.run(f"DELETE FROM people WHERE name IS NULL AND {unused} AND {ungrouped}")
