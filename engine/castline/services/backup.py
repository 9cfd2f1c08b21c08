"""Copies a library."""

from contextlib import closing
from pathlib import Path

from castline.errors import UsageError
from castline.files import AnyPath
from castline.store.database import Database, has_library, library_folder


def back_up(library: AnyPath | None, destination: Path) -> None:
    """As it is, without upgrading it, so that a copy can be made before an upgrade."""
    if not has_library(folder := library_folder(library)):
        raise UsageError(f"there is no library in {folder}")
    with closing(Database(folder)) as database:
        database.back_up(destination)
