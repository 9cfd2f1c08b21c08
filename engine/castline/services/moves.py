"""Lets a result follow its video when another takes its path, as happens when files are renumbered."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from castline.errors import VideoError
from castline.files import is_video_name, stamp_of
from castline.services.sources import Source
from castline.services.upkeep import let_go
from castline.store.files import Entry, key_of
from castline.store.tables import Store


def follow_moves(store: Store, source: Source) -> None:
    """If the path's result is of another content, give it to the file nearby that holds that content now.

    That file's own result is followed in turn. Nearby means in the same folder, or waiting to be labelled.
    """
    if not _displaced(store, store.files.get(source.path), source.fingerprint):
        return
    with store.locks.hold("moves"):
        nearby, moves = _nearby(store, source.path), dict[bytes, tuple[Source, int]]()
        entry, holds, touched = store.files.get(source.path), source.fingerprint, set()
        while entry and entry.result_id and (content := _displaced(store, entry, holds)):
            touched.add(content)
            found = (_read(store, path) for path in nearby[_lasting(entry.stamp)] if key_of(path) not in moves)
            if not (moved := next((each for each in found if each and each.fingerprint == content), None)):
                break
            moves[key_of(moved.path)] = moved, entry.result_id
            entry, holds = store.files.get(moved.path), content
            if entry and entry.result_id and not _displaced(store, entry, content):
                del moves[key_of(moved.path)]  # It has a result of this content already, which is its own to keep.
        with store.transaction():
            for moved, result_id in moves.values():
                store.files.finish(moved.path, moved.stamp, result_id)
            let_go(store, touched)


def _displaced(store: Store, entry: Entry | None, holds: str) -> str | None:
    """The content of the entry's result, if the path no longer holds that."""
    result = entry and store.results.get(entry.result_id)
    return result.fingerprint if result and result.fingerprint != holds else None


def _lasting(stamp: str | None) -> str:
    """The size and the time of writing, which moving a file leaves alone."""
    return (stamp or "").rpartition(":")[0]


def _nearby(store: Store, path: Path) -> dict[str, list[Path]]:
    paths, by_stamp = {entry.path for entry in store.files.waiting()}, defaultdict(list)
    with suppress(OSError):
        paths |= set(filter(is_video_name, path.absolute().parent.glob("[!.]*")))
    for each in sorted(paths):
        with suppress(VideoError):
            by_stamp[_lasting(stamp_of(each))].append(each)
    return by_stamp


def _read(store: Store, path: Path) -> Source | None:
    with suppress(VideoError):
        return Source.read(store, path)
    return None
