"""Picks, from each of a person's photos, the face that is that person."""

from dataclasses import dataclass

import numpy as np

from castline.model.arrays import Ints, run_starts, unit
from castline.model.cast import PhotoFaces

# How much being the largest face counts, in units of cosine. It decides only when the photos do not.
PROMINENCE = 0.05
ROUNDS = 5
# Faces of different people seldom reach this cosine.
SAME_PERSON = 0.35
# A face this much closer to another cast member than to its own is that other person.
MISFILED_MARGIN = 0.2
# A face with less than this share of the chosen one's area is a bystander.
CONTENDING_SHARE = 0.6


@dataclass(frozen=True)
class Choice:
    face: int
    """The position in its photo of the face that fits best."""
    settled: bool
    """False if another face might as well be meant."""


def choose_faces(people: list[list[PhotoFaces]]) -> list[list[Choice]]:
    """For each person, the face in each photo that agrees with their other photos and is nobody else's.

    Every person needs a photo, and every photo a face.
    """
    photos = [photo for person in people for photo in person]
    embeddings = np.concatenate([photo.embeddings for photo in photos])
    shares = np.concatenate([photo.shares for photo in photos])
    face_counts, photo_counts = [len(photo.shares) for photo in photos], list(map(len, people))
    first_face, first_photo = run_starts(face_counts), run_starts(photo_counts)
    photo_of = np.repeat(np.arange(len(photos)), face_counts)
    person_of = np.repeat(np.arange(len(people)), photo_counts)[photo_of]
    # Each photo casts one vote, first split by face size, then moving to the face that others vote for.
    votes, settled = shares, np.zeros(len(photos), bool)
    for _ in range(ROUNDS):
        by_photo = np.add.reduceat(embeddings * votes[:, None], first_face)
        own = (embeddings * unit(np.add.reduceat(by_photo, first_photo)[person_of] - by_photo[photo_of])).sum(1)
        # Only settled photos may claim a face, or two people in each other's photos could swap.
        known = unit(np.add.reduceat(by_photo * settled[:, None], first_photo))
        rival = np.where(person_of[:, None] == np.arange(len(people)), -1, embeddings @ known.T).max(1)
        someone_else = (rival > SAME_PERSON) & (rival > own + MISFILED_MARGIN)
        votes = np.exp((own - someone_else).astype(np.float64) / PROMINENCE + shares)
        votes /= np.add.reduceat(votes, first_face)[photo_of]
        chosen: Ints = first_face + np.array([part.argmax() for part in np.split(votes, first_face[1:])], int)
        winner = chosen[photo_of]
        contends = ~someone_else & (shares > CONTENDING_SHARE * shares[winner])
        contends &= (embeddings * embeddings[winner]).sum(1) < SAME_PERSON
        settled = (own[chosen] > SAME_PERSON) | ~np.logical_or.reduceat(contends, first_face)
    choices = list(map(Choice, (chosen - first_face).tolist(), settled.tolist()))
    return [choices[first : first + count] for first, count in zip(first_photo, photo_counts, strict=True)]
