"""Keeps a dependency's import from reporting usage, or from loading libraries that crash others."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def hiding(module: str) -> Iterator[None]:
    """Make a module look absent. Use it only at the top of a module, which Python runs once and on one thread."""
    loaded = sys.modules.get(module)
    sys.modules[module] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules[module]
        if loaded:
            sys.modules[module] = loaded
