"""Reads a video's evidence, has it labelled, and stores the result with its search indexes.

Labelling happens outside any transaction, so it holds nobody up. If a correction arrives meanwhile, it starts again.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from castline.choices import Method
from castline.identity.bridging import bridged
from castline.identity.exemplars import search_vectors
from castline.identity.labeller import Labeller
from castline.identity.marks import UNMARKED, Part, apply_marks
from castline.identity.pool import Pool
from castline.identity.strangers import obeying, with_lasting_ids
from castline.model.arrays import Floats
from castline.model.cast import Cast, Labelling
from castline.model.evidence import Evidence, Label
from castline.model.results import appearances_of, id_prefix
from castline.model.tracks import Track
from castline.services.history import NO_HISTORY, History, histories
from castline.services.upkeep import give_result
from castline.store.casts import Roster
from castline.store.labels import Row
from castline.store.results import StoredResult
from castline.store.tables import Store
from castline_kernels.devices import CPU, Device


@dataclass(frozen=True)
class Case:
    """All that the library knows which bears on one video's labels."""

    fingerprint: str
    roster: Roster
    parts: list[Part]
    as_in_cast: Callable[[int], int]
    """Merging, renaming a cast folder and `--names` give one person several ids. The labeller must see one."""
    revision: object

    @classmethod
    def read(cls, store: Store, pass_id: int, roster: Roster, method: Method) -> "Case":
        with store.transaction(writes=False):
            fingerprint, shown = store.passes.video(pass_id).fingerprint, store.people.directory().shown
            tracks = store.tracks.stitched(pass_id, crops=roster.cast.needs_crops(method))
            marks, revision = store.corrections.marks(fingerprint), store.corrections.revision(fingerprint)
        members = {shown(alias): person for person, alias in zip(roster.people, roster.aliases, strict=True) if alias}
        members |= {shown(person): person for person in reversed(roster.people)}
        people = set(roster.people)

        def as_in_cast(person: int) -> int:
            return person if person in people else members.get(shown(person), person)

        marks = [
            replace(m, who=as_in_cast(m.who)) if isinstance(m.who, int) and m.who not in people else m for m in marks
        ]
        return cls(fingerprint, roster, apply_marks(tracks, marks), as_in_cast, revision)

    @property
    def evidence(self) -> Evidence:
        constraints = {part.track.id: part.constraint for part in self.parts if part.constraint is not UNMARKED}
        return Evidence([part.track for part in self.parts], constraints)

    def labeller(self, labelling: Labelling, device: Device = CPU) -> Labeller:
        cast, people = self.roster.cast, self.roster.people
        return Labeller.of(cast, labelling.method, labelling.cost, people=people, device=device)


@dataclass(frozen=True)
class _Decision:
    case: Case
    evidence: Evidence
    computed: list[Label]
    """For each part, before users' stranger groups override the computed ones."""
    final: list[tuple[Label, bool]]
    history: list[History]
    searchable: list[Track]
    vectors: Floats
    """For each of those tracks."""


def label_file(
    store: Store, path: Path, stamp: str, pass_id: int, cast: Cast, labelling: Labelling, device: Device = CPU
) -> None:
    """Give a path a new result. Any other path keeps the one that it has."""
    while True:
        roster = store.casts.roster(cast)
        with store.transaction(writes=False):
            case, entry = Case.read(store, pass_id, roster, labelling.method), store.files.get(path)
            known = store.results.of_content(case.fingerprint)
        earlier = max(known, key=lambda result: (entry and entry.result_id == result.id, result.id), default=None)
        decision = _decide(store, case, pass_id, labelling, earlier, device=device)
        with store.transaction():
            if _still_holds(store, case, earlier):
                store.casts.keep(roster)
                result_id = store.results.add(pass_id, labelling)
                _write(store, result_id, decision)
                give_result(store, path, stamp, result_id)
                return


def relabel(store: Store, result_id: int, roster: Roster | None = None, pool: Pool | None = None) -> None:
    """Label a result again as it was labelled before, or else with a pool's help and this cast."""
    while True:
        with store.transaction(writes=False):
            if not (result := store.results.get(result_id)):
                return
            labelling = replace(result.labelling, cast=roster.digest, refined=True) if roster else result.labelling
            case = Case.read(store, result.pass_id, roster or store.casts.get(labelling.cast), labelling.method)
        decision = _decide(store, case, result.pass_id, labelling, result, is_mending=not pool, pool=pool)
        with store.transaction():
            if _still_holds(store, case, result):
                store.casts.keep(case.roster)
                store.results.update(result_id, labelling)
                _write(store, result_id, decision)
                if labelling.cast != result.labelling.cast:
                    store.casts.delete_unused()
                return


def _still_holds(store: Store, case: Case, earlier: StoredResult | None) -> bool:
    is_as_read = not earlier or store.results.get(earlier.id) == earlier
    return is_as_read and store.corrections.revision(case.fingerprint) == case.revision


def _decide(
    store: Store,
    case: Case,
    pass_id: int,
    labelling: Labelling,
    earlier: StoredResult | None,
    *,
    is_mending: bool = False,
    pool: Pool | None = None,
    device: Device = CPU,
) -> _Decision:
    """Mending follows a correction. It keeps the help that `refine` gave, and the strangers that only it could see."""
    prefix, evidence = id_prefix(case.fingerprint), case.evidence
    with store.transaction(writes=False):
        exemplars = store.exemplars.of_result(earlier.id) if earlier and is_mending else []
        in_use = store.people.stranger_ids_in_use(prefix)
        history = histories(store, earlier, pass_id, case.parts, keep_names=not is_mending) if earlier else None
    history = history or [NO_HISTORY] * len(case.parts)
    exemplars = pool.borrow(prefix, evidence.tracks) if pool else exemplars
    evidence = replace(
        evidence, exemplars=[replace(e, person=e.person and case.as_in_cast(e.person)) for e in exemplars]
    )
    labels = case.labeller(labelling, device).label(evidence, prefix)
    if is_mending:
        labels = [
            replace(label, stranger=past.stranger) if past.was_alone and not (label.person or label.stranger) else label
            for label, past in zip(labels, history, strict=True)
        ]
    shared = pool.shared_ids if pool and pool.sources.get(prefix) == pass_id else set()
    had = [None if past.stranger in shared else past.stranger for past in history]
    labels = with_lasting_ids(labels, had, in_use | shared)
    if pool and shared:
        labels = pool.share_ids(prefix, evidence.tracks, labels)
    final = obeying(labels, [part.constraint for part in case.parts])
    seen = [
        (part.track, label) for part, (label, _) in zip(case.parts, final, strict=True) if _is_searchable(part, label)
    ]
    searchable = [track for track, _ in seen]
    vectors = search_vectors(searchable, [label for _, label in seen]) if seen else np.empty((0, 0))
    return _Decision(case, evidence, labels, final, history, searchable, vectors)


def _is_shown(part: Part, label: Label) -> bool:
    """What may be a lamp or a hand is in a result only if it was recognised, or if a user has spoken of it."""
    is_claimed = label.person is not None or label.stranger or part.constraint is not UNMARKED
    return part.constraint.is_face and bool(is_claimed or part.track.is_credible)


def _is_searchable(part: Part, label: Label) -> bool:
    return bool(part.track.faces) and _is_shown(part, label)


def _write(store: Store, result_id: int, decision: _Decision) -> None:
    case, cast = decision.case, set(decision.case.roster.people)
    codes = {label.stranger for label in [*decision.computed, *(label for label, _ in decision.final)]}
    strangers: dict[str | None, int] = {code: store.people.stranger(code) for code in sorted(filter(None, codes))}
    rows, former_names, tracks_of = [], [], defaultdict(list)
    spans = bridged([part.track for part in case.parts], [label for label, _ in decision.final])
    unnamed_s = 0.0
    for part, track, computed, (label, confirmed), past in zip(
        case.parts, spans, decision.computed, decision.final, decision.history, strict=True
    ):
        if not _is_shown(part, label):
            continue
        _, source, constraint = part
        person, grouped_as = label.person or strangers.get(label.stranger), strangers.get(computed.stranger)
        place = result_id, track.id, source, track.start_s, track.end_s
        rows.append(
            Row(
                *place,
                person,
                grouped_as or past.grouped_as,
                label.confidence,
                confirmed,
                label.by_appearance,
                label.is_still,
            )
        )
        if not label.is_still:
            tracks_of[person].append(track)
            unnamed_s += (track.end_s - track.start_s) * (label.person is None)
        if past.names and not (constraint.person or constraint.stranger):
            # A name that the labeller could have given again, and did not, no longer stands.
            names = {name for name in past.names if case.as_in_cast(name) not in cast}
            former_names += [(track.id, name) for name in names - constraint.barred - {person}]
    store.labels.replace(result_id, rows, former_names)
    appearances = {person: appearances_of(tracks) for person, tracks in tracks_of.items() if person}
    store.presence.replace(result_id, appearances, appearances.keys() - strangers.values())
    store.presence.set_unnamed(result_id, unnamed_s)
    store.faces.replace(result_id, decision.searchable, decision.vectors)
    store.exemplars.replace(result_id, decision.evidence.exemplars)
