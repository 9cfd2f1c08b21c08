"""Keeps strangers' ids as their groups are worked out again, and lets users' groups override computed ones."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import replace

from castline.model.evidence import Constraint, Label


def inherit_ids[Group: Hashable](
    members: Iterable[tuple[Group, str | None, str]], in_use: Collection[str] = ()
) -> dict[Group, str]:
    """Give each group the id that most of its members had, so an id survives growth. Ties go to the earliest.

    A member is its group, the id it had, and an id to use if the group inherits none. No new id is one `in_use`.
    """
    claims: Counter[tuple[Group, str]] = Counter()
    spares = defaultdict(list)
    for group, previous, spare in members:
        spares[group].append(spare)
        if previous:
            claims[group, previous] += 1
    ids: dict[Group, str] = {}
    taken = set()
    for (group, previous), _ in claims.most_common():
        if group not in ids and previous not in taken:
            ids[group] = previous
            taken.add(previous)
    for group, choices in spares.items():
        if group not in ids:
            new = next((spare for spare in choices if spare not in taken and spare not in in_use), choices[0])
            while new in taken or new in in_use:
                new += "b"
            ids[group] = new
            taken.add(new)
    return ids


def with_lasting_ids(labels: Sequence[Label], had: Sequence[str | None], in_use: Collection[str]) -> list[Label]:
    """`had` is the stranger that each track was last grouped as."""
    # A stranger who now has a name keeps their claim, or a stray track could take their id to somebody else.
    members = [
        (label.stranger or label.person, previous, label.stranger or "")
        for label, previous in zip(labels, had, strict=True)
        if label.stranger or (label.person is not None and previous)
    ]
    ids = inherit_ids(members, in_use)
    return [replace(label, stranger=ids[label.stranger]) if label.stranger else label for label in labels]


def obeying(labels: Sequence[Label], constraints: Sequence[Constraint]) -> list[tuple[Label, bool]]:
    """Each label as results give it, and whether a user decided it."""
    # A computed group follows most of its tracks to the group that the user put them in.
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for label, constraint in zip(labels, constraints, strict=True):
        if label.stranger:
            votes[label.stranger][constraint.stranger or label.stranger] += 1
    follows: dict[str | None, str] = {group: counts.most_common(1)[0][0] for group, counts in votes.items()}
    obeyed = []
    for label, constraint in zip(labels, constraints, strict=True):
        is_named, stranger = label.person is not None, constraint.stranger or follows.get(label.stranger)
        confirmed = constraint.person is not None or bool((constraint.barred or constraint.stranger) and not is_named)
        stranger = None if is_named or stranger in constraint.barred else stranger
        if stranger != label.stranger or confirmed:
            # Naming a track is also how a user says that it is no still.
            is_still, confidence = label.is_still and constraint.person is None, 1.0 if confirmed else label.confidence
            label = replace(label, stranger=stranger, confidence=confidence, is_still=is_still)
        obeyed.append((label, confirmed))
    return obeyed
