"""Opens the library for a verb that adds no video to it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from castline.cli.messages import complain
from castline.errors import UsageError

if TYPE_CHECKING:
    from castline.library import Library


@contextmanager
def existing_library(given: Path | None, *, may_be_empty: bool = True) -> Iterator["Library"]:
    """A mistyped folder must not become a library, nor pass unremarked for an empty one."""
    from castline.library import Library
    from castline.library.database import FILE_NAME, library_folder

    folder = library_folder(given)
    with ExitStack() as exits:
        try:
            (folder / FILE_NAME).stat()
        except FileNotFoundError:
            if not may_be_empty:
                raise UsageError(f"there is no library in {folder}") from None
            complain(f"there is no library in {folder}")
            folder = Path(exits.enter_context(TemporaryDirectory()))
        except OSError:  # Opening it gives the cause.
            pass
        yield exits.enter_context(Library(folder))
