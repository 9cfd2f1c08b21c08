"""Progress bars on stderr."""

import sys
from pathlib import Path
from typing import Self

from rich import progress
from rich.console import Console

from castline.outputs.table import plain

NEARLY_DONE = 0.5


class Bars:
    """Progress bars with time left. They draw only on a terminal, and leave nothing behind."""

    def __init__(self) -> None:
        console = Console(stderr=True)
        self._display = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(),
            "left",
            console=console,
            transient=True,
            redirect_stdout=sys.stdout.isatty(),
            refresh_per_second=4,
            disable=not console.is_terminal,
        )
        self._tasks: dict[Path | str, progress.TaskID] = {}

    def update(self, title: Path | str, done: float, total: float | None) -> None:
        if total and done >= total - NEARLY_DONE:
            self.remove(title)
            return
        if title not in self._tasks:
            self._tasks[title] = self._display.add_task(plain(Path(title).name), total=total, completed=int(done))
        self._display.update(self._tasks[title], completed=done, total=total)

    def remove(self, title: Path | str) -> None:
        if (task := self._tasks.pop(title, None)) is not None:
            self._display.remove_task(task)

    def __enter__(self) -> Self:
        self._display.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._display.stop()
