"""Finishes what a change left to do: clearing superseded passes, and labelling stale results again.

Both are noted in the transaction that made the change, so whoever comes next does them if its process is killed.
"""

from contextlib import suppress
from pathlib import Path

from castline import services
from castline.errors import Busy
from castline.model.results import id_prefix
from castline.store.tables import Store


def give_result(store: Store, path: Path, stamp: str, result_id: int) -> None:
    """The path now has this result. What it had before goes, unless another path still has it."""
    with store.transaction():
        before = contents_of(store, path)
        store.files.finish(path, stamp, result_id)
        let_go(store, before | contents_of(store, path))


def contents_of(store: Store, path: Path) -> set[str]:
    """What a path held when it was last read, and what its result is of."""
    entry = store.files.get(path)
    result = entry and store.results.get(entry.result_id)
    return {content for content in (entry and entry.fingerprint, result and result.fingerprint) if content}


def let_go(store: Store, contents: set[str]) -> None:
    for fingerprint in contents:
        if store.results.delete_unused(fingerprint):
            store.casts.delete_unused()
        store.passes.note_superseded(fingerprint)


def take_back_names(store: Store) -> None:
    """Strangers whose name no correction holds any more go back to their ids. Call it in the same transaction."""
    unnamed = store.people.unname_strangers()
    store.results.mark_stale({*store.presence.results_with(unnamed), *store.exemplars.delete_of(unnamed)})


def settle(store: Store, *, wait: bool = True) -> None:
    """Without `wait`, it leaves the labelling to another process that is already at it."""
    for fingerprint in store.passes.superseded():
        with suppress(Busy), store.locks.claim(fingerprint, wait=False), store.transaction():
            store.passes.clear_unused(fingerprint)
            if not store.passes.has_any(fingerprint):  # Nobody could find these faces any more, to forget them.
                store.results.mark_stale(store.exemplars.delete_from(id_prefix(fingerprint)))
    if store.results.stale():
        with suppress(Busy), store.locks.hold("settling", wait=wait):
            for result_id in store.results.stale():
                services.identifying.relabel(store, result_id)
