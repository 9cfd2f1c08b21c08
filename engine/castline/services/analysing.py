"""Runs the passes that a video lacks, storing each segment as it is finished."""

import math
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace

from castline import passes
from castline.choices import Progress
from castline.errors import VideoError
from castline.execute.executor import Executor
from castline.files import stamp_of
from castline.identity.marks import faces_to_keep
from castline.model import segments
from castline.model.segments import Run, Step, changes_in
from castline.model.tracks import Track
from castline.parallel import interleaved
from castline.passes.plan import Recipe
from castline.services.sources import Source
from castline.store.tables import Store


class Analysis:
    """One content's passes. The caller must hold its claim."""

    def __init__(self, store: Store, recipe: Recipe, source: Source) -> None:
        self._store, self._recipe, self._source = store, recipe, source
        with store.transaction():
            self._shots, self._faces, self._stitching = (store.passes.begin(source.fingerprint, p) for p in recipe.plan)
        self._has_shots = bool(store.passes.completed(source.fingerprint, recipe.plan.shots))

    def run(self, executor: Executor, at_once: int, progress: Progress | None) -> None:
        """Analyse the missing segments, in up to `at_once` runs side by side."""
        store, path = self._store, self._source.path
        done = store.passes.done(self._faces)
        runs = missing_runs(done)
        if runs and at_once > 1 and (length_s := executor.seekable_length_s(path)):
            runs = divided(runs, math.ceil(length_s / segments.SEGMENT_S), at_once)
        if runs and self._has_shots:
            changes = changes_in(store.passes.segments(self._shots))
            runs = [replace(run, changes=changes) for run in runs]
        stored_s = sum(until - number for number, until in done if until) * segments.SEGMENT_S
        advanced_s: dict[int, float] = {}

        def lane(own: list[Run]) -> Generator[tuple[Run, Step], None, None]:
            for run in own:
                with closing(executor.analyse(path, run)) as steps:
                    yield from ((run, step) for step in steps)

        with closing(interleaved([lane(runs[at::at_once]) for at in range(min(at_once, len(runs)))])) as steps:
            for run, step in steps:
                advanced_s[run.first] = max(step.time_s - run.start_s, 0)
                done_s = stored_s + sum(advanced_s.values())
                self.record(step, done_s)
                if progress:
                    progress(done_s, step.expected_s)

    def record(self, step: Step, done_s: float) -> None:
        """Store the segment that this step completes, if any."""
        store, path = self._store, self._source.path
        if not (segment := step.segment):
            return
        if stamp_of(path) != self._source.stamp:  # One content's tracks must not be stored as another's.
            raise VideoError(f"{path}: changed while it was being read")
        tracklets = list(self._without_forgotten(step))
        with store.transaction():
            if not self._has_shots:
                store.passes.add_segment(self._shots, segment, with_shots=True)
            if store.passes.add_segment(self._faces, segment, with_shots=False):
                store.tracks.add_tracklets(self._faces, segment.number, tracklets)
            if step.expected_s:
                store.files.set_progress(path, done_s / step.expected_s)

    def _without_forgotten(self, step: Step) -> Iterator[Track]:
        corrections, fingerprint = self._store.corrections, self._source.fingerprint
        kept = faces_to_keep(
            step.tracklets, corrections.marks(fingerprint) if corrections.has_erasures(fingerprint) else []
        )
        for tracklet in step.tracklets:
            if tracklet.id not in kept:
                yield tracklet
            elif (views := kept[tracklet.id]) is not None:
                # Its colours are summed over time, so they may be the forgotten person's in part.
                yield replace(tracklet, descriptors={}).with_faces(tracklet.faces.where(views))

    def stitch(self) -> int:
        """Call once every segment is stored. Gives the stitching pass's id."""
        store, tracklets = self._store, self._store.tracks.tracklets(self._faces)
        found = store.passes.segments(self._shots)
        assert found[-1].until is None
        timeline = passes.stitching.stitch(((s, tracklets[s.number]) for s in found), self._recipe.settings.max_gap_s)
        with store.transaction():
            store.passes.add_timeline(self._stitching, timeline, self._recipe.pack.id)
            store.tracks.add_stitches(self._stitching, self._faces, timeline.stitches)
            store.passes.complete(self._shots, self._faces, self._stitching)
        return self._stitching


def missing_runs(done: Iterable[tuple[int, int | None]]) -> list[Run]:
    """The gaps between finished segments, which come in order as (number, until)."""
    runs, first = [], 0
    for number, until in done:
        if number > first:
            runs.append(Run(first, number))
        if until is None:
            return runs
        first = max(first, until)
    return [*runs, Run(first)]


def divided(runs: list[Run], count: int, parts: int) -> list[Run]:
    """Cut into about `parts` of equal length. The header's `count` of segments may be wrong, so the end stays open."""
    lengths = [max((run.until or count) - run.first, 1) for run in runs]
    size, pieces = math.ceil(sum(lengths) / parts), list[Run]()
    for run, length in zip(runs, lengths, strict=True):
        firsts = range(run.first, run.first + length, size)
        pieces += map(Run, firsts, [*firsts[1:], run.until])
    return pieces
