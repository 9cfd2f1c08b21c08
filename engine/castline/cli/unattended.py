"""`castline watch`, `status` and `backup`."""

import json
import signal
import threading
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from castline.choices import Cost, Method
from castline.cli.messages import complain, show_logs
from castline.cli.options import PATH, engine_options, json_option, library_option, naming_options, ray_option
from castline.cli.reading import existing_library

SECONDS = click.FloatRange(0)


@click.command()
@click.argument("folder", type=PATH, metavar="DIR")
@naming_options
@click.option("--sidecars", is_flag=True, help="Write each result beside its video, as NAME.castline.json.")
@click.option("--settle", type=SECONDS, default=5, show_default=True, help="Seconds a file must stay unchanged.")
@click.option("--rescan", type=SECONDS, default=30, show_default=True, help="Seconds between full scans.")
@click.option("--metrics-port", type=click.IntRange(1, 65535), help="Serve /health and /metrics on 127.0.0.1.")
@ray_option
@engine_options
def watch(
    folder: Path,
    cast: Path | None,
    method: Method,
    cost: Cost,
    sidecars: bool,
    settle: float,
    rescan: float,
    metrics_port: int | None,
    ray: str | None,
    **options: Any,
) -> None:
    """Label the videos in a folder, and those that arrive, until stopped."""
    from castline.engine import Engine
    from castline.jobs.archive import Archive
    from castline.jobs.metrics import serving
    from castline.jobs.watch import Watcher

    show_logs(structured=True)
    with ExitStack() as exits:
        engine = exits.enter_context(Engine(**options))
        archive = exits.enter_context(Archive(engine, ray=ray))
        # As with Ctrl-C, everything unwinds from wherever it is. Ray installs a handler of its own before this.
        for stop_signal in (signal.SIGTERM, signal.SIGINT):
            signal.signal(stop_signal, _stop)
        watcher = Watcher(
            archive, folder, cast, method=method, cost=cost, sidecars=sidecars, settle_s=settle, rescan_s=rescan
        )
        if metrics_port:
            exits.enter_context(serving(watcher, engine.library, metrics_port))
        watcher.run(threading.Event())


def _stop(number: int, _: object) -> None:
    signal.signal(number, signal.SIG_IGN)
    raise SystemExit(0)


@click.command()
@click.option("--retry", is_flag=True, help="Queue failed files again, for the next `label` or a running `watch`.")
@json_option
@library_option
def status(retry: bool, as_json: bool, library: Path | None) -> None:
    """Show the queue, progress and failures."""
    from castline.files import printable
    from castline.outputs.table import aligned

    with existing_library(library) as opened:
        if retry:
            complain(f"queued {opened.files.retry_failed()} failed files again")
        entries = opened.files.status()
    if as_json:
        for entry in entries:
            error = entry.error and printable(entry.error)
            print(
                json.dumps(
                    {"path": printable(entry.path), "state": entry.state, "error": error, "progress": entry.progress}
                )
            )
        return
    counts = Counter(entry.state for entry in entries)
    click.echo(", ".join(f"{count} {state}" for state, count in sorted(counts.items())) or "The library is empty.")
    rows = [
        [entry.state, str(entry.path), entry.error or (f"{entry.progress:.0%}" if entry.progress else "")]
        for entry in entries
        if entry.state != "done"
    ]
    if rows:
        click.echo(aligned(rows))


@click.command()
@click.argument("destination", type=PATH, metavar="DIR")
@library_option
def backup(destination: Path, library: Path | None) -> None:
    """Copy the library, even while it is in use, to a folder that opens as a library."""
    with existing_library(library, may_be_empty=False) as opened:
        opened.database.back_up(destination)
    complain(f"copied to {destination}")
