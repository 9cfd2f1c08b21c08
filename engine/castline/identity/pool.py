"""Pools exemplars from a whole archive, so each video is labelled with the help of the others."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from castline.identity.clouds import Calibration, Summary
from castline.identity.exemplars import exemplars_of
from castline.identity.footage import Footage
from castline.identity.grouping import group_clouds
from castline.identity.labeller import Labeller
from castline.identity.strangers import inherit_ids
from castline.model.arrays import Floats
from castline.model.evidence import Evidence, Exemplar, Label
from castline.model.tracks import Track
from castline_kernels.neighbours import nearest

# The pool keeps those that users named, then those longest on screen.
# A video gives a person one computed exemplar, so it has one vote.
EXEMPLARS_EACH = 24
MAX_STRANGERS = 5000
# A video borrows, for each of its tracks, this many exemplars that are at least this alike.
NEIGHBOURS, LEAST_COSINE = 8, 0.3
MAX_BORROWED = 500


@dataclass(frozen=True)
class _Entry:
    exemplar: Exemplar
    arrival: int
    previous_id: str | None

    @property
    def rank(self) -> tuple[bool, float, str, int]:
        """Depends on content alone, never on the order of arrival."""
        exemplar = self.exemplar
        return exemplar.person is None, -exemplar.seconds, exemplar.source, exemplar.track_ids[0]


class Pool:
    """`add` every video, then let each `borrow` and `share_ids`. A video is known by its `id_prefix`."""

    def __init__(self, ids_in_use: Collection[str] = ()) -> None:
        self._by_person: dict[int | None, list[_Entry]] = defaultdict(list)
        self._ids_in_use = ids_in_use
        self.sources: dict[str, int | None] = {}
        """The videos added, each with the stitching pass that numbered its tracks."""

    def add(
        self,
        video: str,
        evidence: Evidence,
        labeller: Labeller,
        had: Mapping[int, str | None],
        *,
        pass_id: int | None = None,
    ) -> None:
        """`had` gives each track's present stranger id. Where two groups merge, the earlier video's id stays."""
        self.sources[video] = pass_id
        for label, exemplar in exemplars_of(evidence, labeller.label(evidence, video)):
            ((previous_id, _),) = Counter(had.get(id) for id in exemplar.track_ids).most_common(1)
            entries = self._by_person[label.person]
            entries.append(_Entry(replace(exemplar, source=video, source_pass=pass_id), len(self.sources), previous_id))
            if len(entries) > 2 * _limit(label.person):
                entries[:] = self._best(label.person)

    def _best(self, person: int | None) -> list[_Entry]:
        return sorted(self._by_person[person], key=lambda entry: entry.rank)[: _limit(person)]

    @cached_property
    def _exemplars(self) -> list[Exemplar]:
        entries = (entry for person in list(self._by_person) for entry in self._best(person))
        return [entry.exemplar for entry in sorted(entries, key=lambda entry: entry.rank)]

    @cached_property
    def _directions(self) -> Floats:
        return np.array([exemplar.embedding for exemplar in self._exemplars])

    @cached_property
    def _stranger_ids(self) -> dict[tuple[str, int], str]:
        """By video and track."""
        strangers = self._best(None)
        if not strangers:
            return {}
        summary = Summary.of_tracks(Footage.of([], [entry.exemplar for entry in strangers])).centred()
        apart = csr_array((len(strangers),) * 2, dtype=np.float32)
        groups = group_clouds(summary.clouds(), apart, Calibration.measure(summary, apart))
        sizes = np.bincount(groups, [len(entry.exemplar.track_ids) for entry in strangers])
        members = [(group, entry) for group, entry in zip(groups.tolist(), strangers, strict=True) if sizes[group] > 1]
        members.sort(key=lambda member: member[1].arrival)
        claims = ((group, e.previous_id, f"{e.exemplar.source}-{e.exemplar.track_ids[0]}") for group, e in members)
        ids = inherit_ids(claims, self._ids_in_use)
        return {(e.exemplar.source, id): ids[group] for group, e in members for id in e.exemplar.track_ids}

    @cached_property
    def shared_ids(self) -> set[str]:
        return set(self._stranger_ids.values())

    def borrow(self, video: str, tracks: Sequence[Track]) -> list[Exemplar]:
        """The other videos' exemplars that resemble these tracks."""
        seen = [track for track in tracks if track.faces]
        if not self._exemplars or not seen:
            return []
        cosines, found = nearest(Summary.of_tracks(Footage.of(seen)).direction, self._directions, NEIGHBOURS)
        best = np.zeros(len(self._exemplars))
        np.maximum.at(best, found, cosines)
        likest = (self._exemplars[row] for row in np.argsort(-best, kind="stable")[: (best > LEAST_COSINE).sum()])
        return [exemplar for exemplar in likest if exemplar.source != video][:MAX_BORROWED]

    def share_ids(self, video: str, tracks: Sequence[Track], labels: Sequence[Label]) -> list[Label]:
        """The same labels, with each stranger who is in the pool under the id that they have across the archive."""
        pooled = [
            self._stranger_ids.get((video, track.id)) if label.person is None else None
            for track, label in zip(tracks, labels, strict=True)
        ]
        # A track that is not in the pool follows the pooled tracks of its group.
        follows = {label.stranger: id for label, id in zip(labels, pooled, strict=True) if label.stranger and id}
        return [
            replace(label, stranger=id or follows.get(label.stranger or "", label.stranger))
            for label, id in zip(labels, pooled, strict=True)
        ]


def _limit(person: int | None) -> int:
    return MAX_STRANGERS if person is None else EXEMPLARS_EACH
