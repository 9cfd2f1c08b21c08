"""Finds the moments, or the shots, that fit a query of names, and the tracks that show a face."""

from collections.abc import Iterable

import numpy as np

import castline_kernels
from castline import services
from castline.files import AnyPath
from castline.model import spans
from castline.model.arrays import Floats, Ints
from castline.model.spans import Spans
from castline.services.hits import Hits
from castline.services.names import Names
from castline.services.selection import Selection, files_within
from castline.store.codecs import code_scale
from castline.store.tables import Store

# A photo seldom reaches this cosine with somebody else's blended vector.
LEAST_LIKENESS = 0.4


def search_names(store: Store, text: str, within: Iterable[AnyPath], *, same_shot: bool) -> Hits:
    """By path, then by time."""
    query = services.query.Query(text)
    with store.transaction(writes=False):
        files, names = files_within(store, within), Names(store)
        asked = {name: names.find(name) for name in query.names}
        selection = Selection(store, files, list(asked.values()))
        if same_shot:
            shots = store.presence.timeline("shots", selection.files).reshape(-1, 2)
            starts, ends = np.ascontiguousarray(shots.T)
            moments = shots[query.evaluate(lambda name: selection.spans_of(asked[name]).touches(starts, ends))]
        else:
            found = query.evaluate(lambda name: selection.spans_of(asked[name]))
            # Nobody is known to be absent from footage that could not be read.
            readable = Spans(store.presence.timeline("footage", selection.files)) if found.inverted else ~spans.NOTHING
            moments = (found & readable).edges.reshape(-1, 2)
    rank = np.zeros(max(selection.files, default=0) + 1, np.int32)
    rank[list(selection.files)] = np.arange(len(selection.files))
    return Hits(selection.files, moments[np.argsort(rank[spans.video_of(moments[:, 0])], kind="stable")])


def search_face(store: Store, face: Floats, models: str, within: Iterable[AnyPath]) -> Hits:
    """The tracks that show this face, likest first, in the videos that these models analysed."""
    files = Selection(store, [file for file in files_within(store, within) if file.models == models]).files
    query = (face / code_scale(len(face))).astype(np.float32)
    moments: list[Ints] = [np.empty((0, 2), np.int64)]
    cosines: list[Floats] = [np.empty(0, np.float32)]
    for track_spans, vectors in store.faces.blocks(sorted(files), len(face)):
        likeness, found = castline_kernels.faiss_search.above(query, vectors, LEAST_LIKENESS)
        moments.append(track_spans[found])
        cosines.append(likeness)
    likeness = np.concatenate(cosines).clip(max=1)
    return Hits(files, np.concatenate(moments), likeness)[np.argsort(-likeness, kind="stable")]
