"""HCSL's profile: a few representative faces of a person, learned online from the tracks taken so far."""

import numpy as np

from castline.model.arrays import Floats

# A cluster with less screen time is an outlier. About one brief track.
MIN_CLUSTER_S = 2.0


class _Clusters:
    """A face joins the nearest centroid within a squared distance, or starts a cluster."""

    def __init__(self, radius: float) -> None:
        self._radius = radius
        self.centroids: Floats = np.empty((0, 0))
        self.seconds: list[float] = []

    def add(self, face: Floats, seconds: float) -> int:
        distances = np.square(self.centroids - face).sum(1) if self.seconds else np.array([np.inf])
        nearest = int(distances.argmin())
        if distances[nearest] > self._radius:
            self.centroids = np.vstack([self.centroids.reshape(-1, len(face)), face])
            self.seconds.append(seconds)
            return len(self.seconds) - 1
        self.seconds[nearest] += seconds
        self.centroids[nearest] += (face - self.centroids[nearest]) * seconds / max(self.seconds[nearest], 1e-9)
        return nearest


class Profile:
    def __init__(self, *, loose: float, tight: float) -> None:
        self._tight = tight
        self._clusters = _Clusters(loose)
        self._parts: list[_Clusters] = []

    def add(self, faces: Floats, seconds: Floats) -> None:
        for face, length_s in zip(faces, seconds.tolist(), strict=True):
            cluster = self._clusters.add(face, length_s)
            if cluster == len(self._parts):
                self._parts.append(_Clusters(self._tight))
            self._parts[cluster].add(face, length_s)

    def representatives(self) -> list[Floats]:
        """The sub-cluster centroids of each cluster that is no outlier."""
        sizes = zip(self._parts, self._clusters.seconds, strict=True)
        return [part.centroids for part, seconds in sizes if seconds >= MIN_CLUSTER_S]
