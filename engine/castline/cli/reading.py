"""Opens the library for a verb that adds no video to it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import castline
from castline import store
from castline.cli.messages import complain
from castline.errors import UsageError


@contextmanager
def existing_library(given: Path | None, *, may_be_empty: bool = True) -> Iterator[castline.Library]:
    """A mistyped folder must not become a library, nor pass unremarked for an empty one."""
    folder = store.database.library_folder(given)
    with ExitStack() as exits:
        if not store.database.has_library(folder):
            if not may_be_empty:
                raise UsageError(f"there is no library in {folder}")
            complain(f"there is no library in {folder}")
            folder = Path(exits.enter_context(TemporaryDirectory()))
        yield exits.enter_context(castline.Library(folder))
