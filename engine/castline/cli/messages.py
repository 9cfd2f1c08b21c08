"""What goes to stderr: logs and errors."""

import json
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from castline import outputs
from castline.errors import UsageError


def complain(message: str) -> None:
    print(f"castline: {outputs.table.plain(message)}", file=sys.stderr)


class _Plain(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        complain(record.getMessage())


class _Structured(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {"time": time, "level": record.levelname.lower(), "event": record.getMessage()}
        print(json.dumps(line | getattr(record, "details", {})), file=sys.stderr, flush=True)


def show_logs(*, structured: bool = False) -> None:
    logger = logging.getLogger("castline")
    logger.handlers = [_Structured() if structured else _Plain()]
    logger.setLevel(logging.INFO)


@contextmanager
def saving(path: Path) -> Iterator[None]:
    """Blames the path for a missing folder or an unknown format."""
    try:
        yield
    except (OSError, ValueError) as error:
        raise UsageError(f"{path}: {getattr(error, 'strerror', error)}") from None
