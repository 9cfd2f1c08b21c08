"""Builds a cast folder from a title. It only adds files, and a second run goes on where the first stopped."""

import logging
import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from castline.cast import commons
from castline.cast.credits import FILE_NAME, Credit, Credits
from castline.cast.names import safe_name, spellings
from castline.cast.wikidata import Actor, Wikidata, Work
from castline.cast.wikimedia import BadPhoto, Endpoints, FetchError, Wikimedia
from castline.drafts import write_atomically
from castline.errors import UsageError
from castline.text import folded

log = logging.getLogger(__name__)

# After this many bad photos of one person, the fault is unlikely to be the photos'.
MAX_FAILURES = 5


@dataclass(frozen=True)
class FetchedPerson:
    name: str
    """Their folder's."""
    character: str | None
    wikidata: str
    photos: int
    """Those fetched by any run that are still there."""
    complete: bool
    """False if failed downloads left fewer photos than were asked for."""


@dataclass(frozen=True)
class FetchedCast:
    work: Work
    people: list[FetchedPerson]


def fetch_cast(
    title: str,
    folder: str | os.PathLike[str],
    *,
    photos: int = 8,
    language: str = "en",
    contact: str | None = None,
    interactive: bool = False,
    endpoints: Endpoints | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> FetchedCast:
    """Gives each actor of a film or series up to `photos` photos. `title` may be an IMDb or Wikidata id.

    `contact` (default: CASTLINE_CONTACT) tells Wikimedia how to reach you; without one it allows far fewer requests.
    Unless `interactive`, which says that someone is waiting, requests give way while its databases lag.
    """
    if photos < 1:
        raise UsageError(f"photos is {photos}; it must be at least 1")
    folder = Path(folder)
    contact = (contact or os.environ.get("CASTLINE_CONTACT", "")).strip()
    try:
        if folder.exists() and not folder.is_dir():
            raise UsageError(f"{folder}: not a folder")
        credits = Credits(folder)
        credits.check_columns()
        with Wikimedia(endpoints or Endpoints(), contact=contact, interactive=interactive) as wikimedia:
            work, actors = Wikidata(wikimedia, language).cast_of(title)
            log.info("%s (%s) has %d actors", work.title, work.id, len(actors))
            if not contact:
                log.info("this is faster with --contact: without one, Wikimedia allows 10 queries a minute")
            folder.mkdir(parents=True, exist_ok=True)
            credits.add(_newcomers(actors, credits))
            people: list[FetchedPerson] = []
            for actor in actors:
                progress(len(people), len(actors))
                people.append(_top_up(wikimedia, actor, credits, photos))
    except OSError as error:
        raise FetchError(f"{error.filename or folder}: {error.strerror}") from None
    return FetchedCast(work, people)


def _newcomers(actors: list[Actor], credits: Credits) -> list[Credit]:
    """A row for each actor who has none, with a folder name that is nobody else's."""
    folder = credits.path.parent
    credited = {row.wikidata for row in credits.rows}
    named = [(actor, safe_name(actor.name) or safe_name(actor.id)) for actor in actors if actor.id not in credited]
    taken = {folded(row.person) for row in credits.rows if row.wikidata} | {FILE_NAME}
    taken |= {folded(entry.name) for entry in folder.iterdir() if not entry.is_dir()}
    claims = Counter([*taken, *(folded(name) for _, name in named)])
    # Someone the user has already filed keeps that folder and that character.
    existing = spellings(folder)
    rows = []
    for actor, name in named:
        if claims[folded(name)] > 1:
            name = f"{name} ({safe_name(actor.id)})"
        character = "" if credits.character_of(name) else " / ".join(actor.characters)
        rows.append(Credit(existing.get(folded(name), name), character, actor.id))
    return rows


def _top_up(wikimedia: Wikimedia, actor: Actor, credits: Credits, wanted: int) -> FetchedPerson:
    rows = [row for row in credits.rows if row.wikidata == actor.id]
    if not rows:  # The user took them out during this run.
        return FetchedPerson(actor.name, None, actor.id, 0, complete=True)
    name = min(rows, key=lambda row: bool(row.photo)).person
    home = credits.path.with_name(name)
    # A photo that is credited but gone was deleted on purpose, and so was such a folder.
    tried = {row.source for row in rows if row.photo}
    held = sum(os.path.isfile(home / row.photo) for row in rows if row.photo)
    failures = 0
    if tried and not home.is_dir():
        log.info("%s is skipped, as the folder is gone; delete their rows in %s to fetch them again", name, FILE_NAME)
    elif held < wanted:
        for photo in commons.photos_of(wikimedia, actor):
            if photo.source in tried:
                continue
            tried.add(photo.source)
            try:
                saved = _save(home, photo.name, *commons.download(wikimedia, photo))
            except BadPhoto as error:
                log.warning("%s: skipped %s: %s", name, photo.source, error)
                failures += 1
            else:
                facts = photo.source, photo.author, photo.licence, photo.licence_url
                credits.add([Credit(name, "", actor.id, saved.name, *facts)])
                held += 1
            if held == wanted or failures == MAX_FAILURES:
                break
    return FetchedPerson(name, credits.character_of(name), actor.id, held, complete=held >= wanted or not failures)


def _save(home: Path, name: str, content: bytes, suffix: str) -> Path:
    home.mkdir(exist_ok=True)
    stem = safe_name(name) or "photo"
    present = {folded(entry.name): entry for entry in home.iterdir()}
    for number in count(1):
        path = home / (stem + (f" ({number})" if number > 1 else "") + suffix)
        if (rival := present.get(folded(path.name))) is None:
            break
        # A run that was stopped just before crediting it left this one.
        if rival.is_file() and rival.read_bytes() == content:
            return rival
    write_atomically(path, content)
    return path
