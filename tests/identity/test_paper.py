"""The paper's methods against literal versions that compare every pair of points."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from castline.identity.footage import Footage
from castline.identity.paper import THRESHOLDS, UNFILTERED_CAUTION, label_as_paper
from castline.identity.profile import MIN_CLUSTER_S, Profile
from castline_kernels import neighbours, torch_search
from castline_kernels.devices import CPU
from generated import World, accuracy, labels_of

LIMITS = THRESHOLDS["sface"]


def pairs(first, second):
    return ((np.asarray(first, float)[:, None] - np.asarray(second, float)) ** 2).sum(2)


def literal_clusters(faces, radius):
    clusters = []
    for face in faces:
        distances = [pairs([face[0]], [centroid(cluster)]).item() for cluster in clusters]
        if distances and min(distances) <= radius:
            clusters[int(np.argmin(distances))].append(face)
        else:
            clusters.append([face])
    return clusters


def centroid(faces):
    return np.average([point for point, _ in faces], 0, [seconds for _, seconds in faces])


def literal_profile(faces):
    large = [c for c in literal_clusters(faces, LIMITS.loose) if sum(seconds for _, seconds in c) >= MIN_CLUSTER_S]
    return [centroid(part) for cluster in large for part in literal_clusters(cluster, LIMITS.tight)]


def literal(tracks, photos, method, cost):
    if method in ("1nn", "avg"):
        gather, limit = (np.min, LIMITS.nearest) if method == "1nn" else (np.mean, LIMITS.average)
        table = np.array([[gather(pairs(track.faces.embeddings, cloud)) for cloud in photos] for track in tracks])
        return np.where(table.min(1) < limit, table.argmin(1), -1).tolist()
    normalized = cost == "normalized" and len(photos) > 1
    limit = LIMITS.normalized * (1 - 1 / len(photos)) if normalized else LIMITS.euclidean
    taken, person = [[] for _ in photos], {}

    def costs(rows):
        learned = [literal_profile(faces) if method == "hcsl" else [point for point, _ in faces] for faces in taken]
        clouds = [[*own, *more] for own, more in zip(photos, learned, strict=True)]
        table = np.array([[pairs(tracks[row].faces.embeddings, cloud).mean() for cloud in clouds] for row in rows])
        return table - table.mean(1, keepdims=True) if normalized else table

    if normalized and method == "hsl":
        limit *= UNFILTERED_CAUTION
    to_photos = costs(range(len(tracks)))
    while rows := [row for row in range(len(tracks)) if row not in person]:
        table = costs(rows)
        if method == "topten":
            moves = [(row, table[row].argmin()) for row in table.min(1).argsort()[: math.ceil(len(rows) / 10)]]
        else:
            moves = [match for match in zip(*linear_sum_assignment(table), strict=True) if table[match] < limit]
        if not moves:
            break
        for row, who in moves:
            person[rows[row]] = who
            taken[who] += zip(tracks[rows[row]].faces.embeddings, tracks[rows[row]].faces.seconds, strict=True)
    if method == "topten":
        limit = LIMITS.normalized_to_photos * (1 - 1 / len(photos)) if normalized else LIMITS.average
        person = {row: who for row, who in person.items() if to_photos[row, who] < limit}
    return [person.get(row, -1) for row in range(len(tracks))]


@pytest.mark.parametrize("cost", ["normalized", "euclidean"])
@pytest.mark.parametrize("method", ["1nn", "avg", "topten", "hsl", "hcsl"])
@settings(max_examples=8)
@given(seed=st.integers(0, 10**6), cast=st.integers(1, 4), noise=st.floats(0.6, 1.3))
def test_fast_form_equals_the_literal_one(method, cost, seed, cast, noise):
    world = World(5, seed)
    tracks, _ = world.footage(20, noise=noise)
    references = world.labeller(range(cast)).references
    fast, confidence = label_as_paper(Footage.of(tracks), references, method, cost, LIMITS)
    assert fast.tolist() == literal(tracks, [faces.embeddings for faces in references], method, cost)
    assert ((confidence >= 0) & (confidence <= 1)).all()


@pytest.mark.parametrize("method", ["1nn", "avg", "topten", "hsl", "hcsl"])
@pytest.mark.parametrize("cast", [1, 2, 5])
def test_each_method_names_the_cast_and_leaves_strangers(method, cast):
    world = World(6)
    tracks, truth = world.footage(120, noise=0.5)
    labeller = world.labeller(range(cast), method=method)
    assert accuracy(labels_of(labeller, tracks), truth, labeller) > 0.9


def test_a_profile_leaves_out_a_brief_outlier():
    profile, axes = Profile(loose=1.0, tight=0.1), np.eye(3)
    tilted = np.array([0.9, 0, 0.43])
    profile.add(np.array([axes[0], axes[1], tilted, axes[0]]), np.array([1, 0.5, 1, 1]))
    np.testing.assert_allclose(np.concatenate(profile.representatives()), [axes[0], tilted])


@pytest.mark.parametrize("block", [7, 1 << 20])
def test_blocked_distances_equal_the_whole_matrix(monkeypatch, block):
    monkeypatch.setattr(neighbours, "BLOCK_PAIRS", block)
    world = World(1)
    queries, points = world.noise(9, 8), world.noise(6, 8)
    whole = queries @ points.T
    for gather in (np.min, np.mean):
        expected = [[gather(pairs(a, b)) for b in np.split(points, [1, 4])] for a in np.split(queries, [2, 3])]
        found = neighbours.run_distances(
            queries, np.array([0, 2, 3]), points, np.array([0, 1, 4]), mean=gather is np.mean
        )
        np.testing.assert_allclose(found, expected, atol=1e-5)
    assert torch_search.nearest(queries, points, 2, CPU)[1].tolist() == np.argsort(-whole)[:, :2].tolist()
    assert neighbours.nearest(queries, points, 2)[1].tolist() == np.argsort(-whole)[:, :2].tolist()
    assert neighbours.count_similar(queries, 0.2).tolist() == (queries @ queries.T > 0.2).sum(1).tolist()
