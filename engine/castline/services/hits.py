"""What a search found."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import overload

import numpy as np

from castline.errors import UsageError
from castline.files import printable
from castline.model import spans
from castline.model.arrays import Floats, Ints
from castline.model.results import Hit
from castline.store.files import Labelled


@dataclass(frozen=True, eq=False)
class Hits(Sequence[Hit]):
    """A sequence of `Hit`, each made when asked for, since a common name has hundreds of thousands."""

    files: Mapping[int, Labelled]
    """By result id."""
    moments: Ints
    """Rows of start and end."""
    likeness: Floats | None = None

    def __len__(self) -> int:
        return len(self.moments)

    @overload
    def __getitem__(self, rows: int) -> Hit: ...
    @overload
    def __getitem__(self, rows: slice | Ints) -> "Hits": ...
    def __getitem__(self, rows: int | slice | Ints) -> "Hit | Hits":
        if isinstance(rows, int | np.integer):
            return next(iter(self[np.array([rows])]))
        return Hits(self.files, self.moments[rows], None if self.likeness is None else self.likeness[rows])

    def __iter__(self) -> Iterator[Hit]:
        starts_s, ends_s = (spans.milliseconds_of(self.moments.T) / 1000).tolist()
        likeness = [None] * len(self) if self.likeness is None else self.likeness.tolist()
        paths = [self.files[id].path for id in self.result_ids.tolist()]
        return map(Hit, paths, starts_s, ends_s, likeness)

    @property
    def result_ids(self) -> Ints:
        return spans.video_of(self.moments[:, 0])

    @property
    def seconds(self) -> float:
        return float(np.diff(self.moments).sum() / 1000)

    def json_lines(self) -> Iterator[str]:
        """Each hit's `to_json`, as text, with each path encoded only once."""
        heads = {f.path: f'{{"path": {json.dumps(printable(f.path))}, "start_s": ' for f in self.files.values()}
        for path, start_s, end_s, likeness in self:
            tail = "" if likeness is None else f', "likeness": {likeness:.3f}'
            yield f'{heads[path]}{start_s}, "end_s": {end_s}{tail}}}\n'

    def narrowed(self, *, first: bool, min_duration_s: float) -> "Hits":
        if not min_duration_s >= 0:
            raise UsageError(f"the least duration is {min_duration_s}; it must be 0 or more")
        hits = self[np.flatnonzero(np.diff(self.moments) >= max(1, min_duration_s * 1000))]
        if first:
            by_time = np.argsort(hits.moments[:, 0], kind="stable")
            hits = hits[np.sort(by_time[np.unique(hits.result_ids[by_time], return_index=True)[1]])]
        return hits
