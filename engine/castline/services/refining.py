"""Labels every video of a library again, each with the help of the others."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from castline.choices import Progress
from castline.identity.pool import Pool
from castline.model.cast import Cast
from castline.model.results import Result, id_prefix
from castline.services.history import histories
from castline.services.identifying import Case, relabel
from castline.services.library import Library
from castline.store.casts import Roster
from castline.store.results import StoredResult


def refine(library: Library, cast: Cast | None = None, *, progress: Progress | None = None) -> Iterator[Result]:
    """Yields a result for each path. Each video keeps its method and cost, and its cast unless `cast` is given.

    A `cast` with no weights takes each video's. Nothing is decoded.
    Videos analysed with other models than `cast` keep their own cast.
    """
    with library.store.locks.job():
        yield from _refine(library, cast, progress)


def _refine(library: Library, cast: Cast | None, progress: Progress | None) -> Iterator[Result]:
    store, files = library.settled(), defaultdict(list)
    for file in store.files.labelled():
        files[file.result_id].append(file)
    in_use, stored = store.people.stranger_ids_in_use(), lru_cache(16)(store.casts.get)
    pools: dict[str, Pool] = defaultdict(lambda: Pool(in_use))

    def each_result(steps_before: int) -> Iterator[tuple[StoredResult, Roster, Pool]]:
        """Another run may replace a result meanwhile."""
        for done, result_id in enumerate(sorted(files), steps_before):
            with store.transaction(writes=False):
                result = store.results.get(result_id)
                roster = result and stored(result.labelling.cast)
            if result and roster:
                models = files[result_id][0].models
                if cast and cast.models == models:
                    lacks_weights = result.labelling.method == "siamese" and not cast.weights
                    roster = store.casts.roster(replace(cast, weights=roster.cast.weights) if lacks_weights else cast)
                yield result, roster, pools[models]
            if progress:
                progress(done + 1, 2 * len(files))

    for result, roster, pool in each_result(0):
        if (prefix := id_prefix(result.fingerprint)) not in pool.sources:  # Copies have one vote between them.
            case = Case.read(store, result.pass_id, roster, result.labelling.method)
            past = histories(store, result, result.pass_id, case.parts, keep_names=False)
            had = {part.track.id: each.stranger for part, each in zip(case.parts, past, strict=True)}
            pool.add(prefix, case.evidence, case.labeller(result.labelling), had, pass_id=result.pass_id)
    for result, roster, pool in each_result(len(files)):
        relabel(store, result.id, roster, pool)
        for file in files[result.id]:
            yield library.result(file.path)
