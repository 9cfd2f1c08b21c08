"""Provisional names while a file, a pipe or a stream is still being read."""

import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from castline.choices import Cost, Method
from castline.files import AnyPath
from castline.identity.labeller import Labeller
from castline.identity.online import OnlineLabeller
from castline.model.cast import Cast
from castline.model.results import NamedTrack, Update, id_prefix
from castline.model.segments import Run, Step
from castline.model.streams import Stream
from castline.passes.stitching import LiveStitcher
from castline.services.engine import Engine
from castline.services.moves import follow_moves
from castline.services.sources import Source


def label_live(
    engine: Engine,
    source: AnyPath,
    cast: AnyPath | Cast | None = None,
    *,
    method: Method = "auto",
    cost: Cost = "normalized",
) -> Generator[Update, None, None]:
    """`source` is a file, a named pipe, "-" for standard input, or a URL. Only a file is kept in the library."""
    cast = engine.enrol(cast)
    labeller, max_gap_s = Labeller.of(cast, method, cost), engine.recipe.settings.max_gap_s
    location = Stream(source) if isinstance(source, str) and re.match(r"-$|\w{2,}://", source) else Path(source)
    if not (isinstance(location, Path) and location.is_file()):
        with closing(engine.executor.analyse(location, Run(), live=True)) as steps:
            yield from filter(None, updates_from(steps, cast, OnlineLabeller(labeller, "live"), max_gap_s))
        return
    file = Source.read(engine.library.store, location)
    said: dict[int, tuple[str | None, str | None]] = {}
    with closing(_stored_on_the_way(engine, file)) as steps:
        online = OnlineLabeller(labeller, id_prefix(file.fingerprint))
        for update in filter(None, updates_from(steps, cast, online, max_gap_s)):
            said |= {track.id: (track.name, track.stranger) for track in update.tracks}
            yield update
    result = engine.label(location, cast, method=method, cost=cost)
    revised = [track for track in result.tracks if said.get(track.id) != (track.name, track.stranger)]
    yield Update(result.video.duration_s, revised, [], result.video.damage, result)


def _stored_on_the_way(engine: Engine, file: Source) -> Generator[Step, None, None]:
    store, analysis = engine.library.store, None
    with ExitStack() as exits:
        if not store.passes.completed(file.fingerprint, engine.recipe.plan.stitching):
            follow_moves(store, file)
            exits.enter_context(store.locks.job())
            exits.enter_context(store.locks.claim(file.fingerprint, wait=True))
            analysis = engine.processor.begin(file)
        for step in exits.enter_context(closing(engine.executor.analyse(file.path, Run(), live=True))):
            if analysis:
                analysis.record(step, step.time_s)
            yield step


def updates_from(
    steps: Iterable[Step], cast: Cast, online: OnlineLabeller, max_gap_s: float
) -> Iterator[Update | None]:
    """One for each step, or None where it brings no news. The labeller knows people by their place in the cast."""
    stitcher = LiveStitcher(max_gap_s)
    for step in steps:
        ended, growing = stitcher.follow(step)
        tracks = [
            NamedTrack(
                track.id,
                None if label.person is None else cast.names[label.person],
                *(label.stranger, label.confidence, track.shot, track.start_s, track.end_s),
                track.boxes.tolist(),
                *(False, label.by_appearance, label.is_still, track.faceless_s),
            )
            for track, label in online.update(ended, growing)
        ]
        damage = step.segment.damage if step.segment and step.segment.until is None else None
        yield Update(step.time_s, tracks, [track.id for track in growing], damage) if tracks or damage else None
