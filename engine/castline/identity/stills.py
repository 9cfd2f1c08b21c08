"""Tells a framed picture on the set from a person, and from a photograph that is the shot."""

import numpy as np

from castline.identity.footage import Footage
from castline.model.arrays import Bools

# The least cosine between a track's first view and its others. A living face's stays under 0.9, and a picture's
# differs from 1 only by noise.
FROZEN_COSINE, LIVING_COSINE = 0.96, 0.85
# With fewer views, or for a shorter time, somebody may just be holding a pose.
LEAST_VIEWS, LEAST_FROZEN_S = 3, 2.5


def stills_in(footage: Footage) -> Bools:
    """For each track: whether its face never changes, while another in the same picture does."""
    count, first = len(footage.tracks), footage.first_face
    cosines = np.einsum("ij,ij->i", footage.embeddings, footage.embeddings[first.repeat(footage.face_counts)])
    least, is_seen = np.minimum.reduceat(cosines, first), footage.face_counts >= LEAST_VIEWS
    has_company = footage.co_occurring @ (is_seen & (least < LIVING_COSINE)) > 0
    # An analysis with no colours knew no stills, and its results stay as they were.
    is_still = (is_seen & (least > FROZEN_COSINE) & has_company)[:count] & any(t.appearances for t in footage.tracks)
    still: Bools = is_still & (np.diff(footage.spans_s, axis=0)[0] >= LEAST_FROZEN_S)
    return still
