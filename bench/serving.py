"""A labelled library behind a real server."""

import re
import subprocess
import sys
from contextlib import contextmanager


@contextmanager
def served(*options):
    """Gives the address that `castline serve` prints."""
    command = [sys.executable, "-m", "castline", "serve", "--port", "0", *map(str, options)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield next(found[1] for line in server.stderr if (found := re.search(r"serving (\S+)", line)))
        finally:
            server.terminate()
