"""Makes, lists and undoes corrections. Each call is one action, and relabels the videos that it touches."""

import logging
import os
import re
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from castline import services
from castline.errors import UsageError
from castline.files import AnyPath, printable
from castline.identity.marks import can_split
from castline.model.corrections import Action, Anchor, Mark, Verdict
from castline.model.evidence import Exemplar
from castline.model.people import STRANGER_ID, Directory, Who
from castline.model.results import id_prefix
from castline.model.tracks import Track
from castline.services.names import Names, clean_name
from castline.services.reading import result_of
from castline.services.upkeep import settle, take_back_names
from castline.store.corrections import Made
from castline.store.results import StoredResult
from castline.store.tables import Store

log = logging.getLogger(__name__)

TrackRef = tuple[AnyPath | int, int]
"""A video, by path or by its id in the library, and the id of one of its tracks."""


class _Face(NamedTuple):
    """A track that a user pointed at."""

    result: StoredResult
    track: Track
    person: int | None


class Corrections:
    def __init__(self, store: Store) -> None:
        self._store = store

    def assign(self, tracks: Iterable[TrackRef], name: str) -> Action:
        """These tracks show this person, who may be new, or this stranger."""
        with self._action() as made:
            name = clean_name(name)
            self._assign(made, self._faces(tracks), self._known(name) or self._new(name))
        return self._made(made)

    def confirm(self, tracks: Iterable[TrackRef]) -> Action:
        """Their names, or their lack of one, are right."""
        with self._action() as made:
            named = self._store.people.directory().people
            for face in self._faces(tracks):
                self._mark(made, face, *(("name", face.person) if face.person in named else ("not", None)))
        return self._made(made)

    def reject(self, tracks: Iterable[TrackRef]) -> Action:
        """They do not show the person or stranger that they are labelled as."""
        with self._action() as made:
            self._deny(made, self._faces(tracks))
        return self._made(made)

    def no_face(self, tracks: Iterable[TrackRef]) -> Action:
        with self._action() as made:
            for face in self._faces(tracks):
                self._mark(made, face, "no_face")
        return self._made(made)

    def split(self, track: TrackRef, at_s: float) -> Action:
        with self._action() as made:
            (face,) = self._faces([track])
            if not can_split(boxes := face.track.boxes, at_s):
                seen = f"from {boxes[0, 0]:.2f} to {boxes[-1, 0]:.2f} s"
                raise UsageError(f"track {face.track.id} was seen {seen}; split it between those")
            self._mark(made, face, "split", at_s=at_s)
        return self._made(made)

    def rename(self, who: str, name: str) -> Action:
        """Give a person, or a stranger, a name. A person cannot take another's; see `merge`."""
        with self._action() as made:
            names = Names(self._store)
            old, name = names.whole(who), clean_name(name)
            if old.is_stranger:
                if not (known := self._known(name)):
                    self._store.people.name_stranger(old.ids[0], name)
                self._assign(made, self._faces_of(old), known or Who(name, old.ids))
            elif name == old.name:
                raise UsageError(f'"{name}" has that name already')
            elif (taken := names.in_any_case(name)) and taken != old:
                raise UsageError(f'there is a "{taken.name}" already; merge the two if they are one person')
            else:
                for person in _roots(names.directory, old):
                    self._store.corrections.add_renaming(made, person, name=name)
        return self._made(made)

    def merge(self, who: str, into: str) -> Action:
        """Two people, or strangers, are one."""
        with self._action() as made:
            names = Names(self._store)
            first, second = names.whole(who), names.whole(into)
            if first == second:
                raise UsageError(f'"{first.name}" cannot be merged with itself')
            if strangers := [each for each in (first, second) if each.is_stranger]:
                kept = first if second.is_stranger and not first.is_stranger else second
                self._assign(made, [face for each in strangers for face in self._faces_of(each)], kept)
            else:
                for person in _roots(names.directory, first):
                    self._store.corrections.add_renaming(made, person, into=second.ids[0])
        return self._made(made)

    def undo(self, action: str | None = None) -> Action:
        """Take back the action with this id, or else the latest."""
        store = self._store
        with self._changing():
            ids = [printable(action)] if action else store.corrections.latest_actions(1)
            if not (found := store.actions.get(ids)):
                raise UsageError(f"there is no correction {action}" if action else "there is nothing to undo")
            rows, before = store.corrections.rows(ids), store.people.directory()
            store.corrections.delete(ids[0])
            store.results.mark_contents_stale({row["fingerprint"] for row in rows if row["fingerprint"]})
            after = store.people.directory()
            for who in after.present.values():
                if len({before.shown(person) for person in who.ids if after.people[person].is_present}) > 1:
                    raise UsageError(f'that would give two people the name "{who.name}"; undo the later renaming first')
            for content, person in {(row["fingerprint"], row["person_id"]) for row in rows if row["kind"] == "name"}:
                store.results.mark_stale(store.exemplars.delete_from(id_prefix(content), _carrying(before, person)))
            take_back_names(store)
        store.people.delete_unused()
        return found[0]

    def history(self, limit: int = -1) -> list[Action]:
        """Oldest first; with `limit`, only the latest."""
        settle(self._store, wait=False)
        return self._store.actions.get(self._store.corrections.latest_actions(limit))

    def describe(self, action: Action) -> str:
        first, count = action.corrections[0], len({(c.fingerprint, c.boxes) for c in action.corrections})
        tracks, shown = f"{count} track" + "s" * (count > 1), self._store.people.directory().by_first_name
        names = ", ".join(dict.fromkeys(shown.get(each.name, each.name) for each in action.corrections if each.name))
        if first.kind == "rename":
            return f"renamed {first.name} to {first.new_name}"
        if first.kind == "split":
            return f"split a track at {first.at_s:.2f} s"
        if first.kind == "no_face":
            return f"marked {tracks} as no face"
        if first.kind == "group":
            return f"put {tracks} in the stranger group {first.name}"
        if not all(each.name for each in action.corrections):
            return f"checked {tracks}"
        return f"marked {tracks} as {'not ' * (first.kind == 'not')}{names}"

    def path_of(self, fingerprint: str) -> Path | None:
        """Where a corrected video is, if the library has it."""
        paths = [entry.path for entry in self._store.files.with_content(fingerprint) if entry.result_id]
        return max(paths, key=os.path.isfile, default=None)

    def dump(self) -> bytes:
        """All of them as a JSON file. It holds names, times and boxes, and no faces."""
        return services.corrections_file.dump_actions(self.history())

    def load(self, content: bytes) -> int:
        """Add the actions of a `dump` that the library lacks, and say how many.

        Those on a video that it has not seen wait until that video is labelled.
        """
        store, actions = self._store, services.corrections_file.parse_actions(content)
        with self._changing():
            new = list({action.id: action for action in actions if not store.corrections.has(action.id)}.values())
            store.actions.add(new)
            contents = {each.fingerprint for action in new for each in action.corrections if each.fingerprint}
            store.results.mark_contents_stale(contents)
        return len(new)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """One transaction, which also marks what is stale. Those results are then labelled again."""
        store = self._store
        settle(store)
        with store.transaction():
            before = store.people.directory()
            yield
            after = store.people.directory()
            # The labeller takes a person from outside the cast for the cast member who is shown under their name.
            renamed = [id for id in before.people.keys() & after.people.keys() if before.shown(id) != after.shown(id)]
            touched = {person for id in renamed for each in (before, after) for person in each.who(id).ids}
            store.results.mark_contents_stale(store.corrections.contents_marking(touched, outside_cast=True))
        settle(store)

    @contextmanager
    def _action(self) -> Iterator[Made]:
        with self._changing():
            yield uuid.uuid4().hex[:12], datetime.now(UTC).isoformat(timespec="seconds")

    def _made(self, made: Made) -> Action:
        return self._store.actions.get(made[:1])[0]

    def _mark(self, made: Made, face: _Face, kind: Verdict, who: int | None = None, at_s: float | None = None) -> None:
        self._store.corrections.add_mark(made, face.result.fingerprint, Mark(kind, Anchor.of(face.track), who, at_s))
        self._store.results.mark_contents_stale([face.result.fingerprint])

    def _assign(self, made: Made, faces: list[_Face], who: Who) -> None:
        named, casts = self._store.people.directory().people, cache(self._store.casts.people_of)
        for face in faces:
            # Where two actors' characters share a name, the one in this video is meant.
            person = next((id for id in who.ids if id in casts(face.result.labelling.cast)), who.ids[0])
            self._mark(made, face, "group" if who.is_stranger else "name", person)
        if who.is_stranger:
            self._deny(made, [face for face in faces if face.person in named])

    def _deny(self, made: Made, faces: list[_Face]) -> None:
        directory = self._store.people.directory()
        for face in faces:
            for person in directory.who(face.person).ids if face.person in directory.people else [face.person]:
                self._mark(made, face, "not", person)

    def _known(self, name: str) -> Who | None:
        """None if the name is free for somebody new."""
        names = Names(self._store)
        if who := names.in_any_case(name):
            return who
        if (who := names.directory.everyone.get(name)) and not names.directory.people[who.ids[0]].played_by:
            return who
        if shown := names.directory.former_names.get(name):
            raise UsageError(f'"{name}" was renamed to "{shown}"; use that name, or another for somebody new')
        if re.fullmatch(STRANGER_ID, name):
            raise UsageError(f"there is no stranger group {name}")
        log.info('"%s" is somebody new', name)
        return None

    def _new(self, name: str) -> Who:
        return Who(name, (self._store.people.add(name),))

    def _faces(self, tracks: Iterable[TrackRef]) -> list[_Face]:
        wanted, faces = defaultdict(list), []
        for video, track in dict.fromkeys(tracks):
            wanted[video].append(track)
        if not wanted:
            raise UsageError("no tracks were given")
        for video, ids in wanted.items():
            _, result = result_of(self._store, video)
            known = {
                row.track: _Face(result, track, row.person)
                for row, track in self._store.labels.with_boxes(result.id, ids)
            }
            if missing := [id for id in ids if id not in known]:
                raise UsageError(f"{video}: has no track {missing[0]}")
            faces += [known[id] for id in ids]
        return faces

    def _faces_of(self, stranger: Who) -> list[_Face]:
        """Copies that were labelled differently give each face once."""
        store, faces = self._store, {}
        for result_id, rows in groupby(store.labels.of_people(stranger.ids), attrgetter("result_id")):
            result = store.results.get(result_id)
            assert result is not None
            for row, track in store.labels.with_boxes(result_id, [row.track for row in rows]):
                faces[result.pass_id, row.track] = _Face(result, track, row.person)
        return list(faces.values())


def _roots(directory: Directory, who: Who) -> list[int]:
    return list(dict.fromkeys(map(directory.root, who.ids)))


def _carrying(directory: Directory, person: int) -> Callable[[Exemplar], bool]:
    """An exemplar may hold the person under their id in another cast."""
    ids = directory.with_other_names(directory.who(person).ids)
    return lambda exemplar: exemplar.person in ids
