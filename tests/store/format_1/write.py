"""Writes released.tar.xz: a library and a corrections file of format 1, and the answers that the release gave.

Run it with the `engine`, `kernels` and `tests` folders of commit 0c77387 on the path, and an empty folder as argument.
The real footage is the demo's. The rest is made-up tracks, whose files never existed.
"""

import json
import shutil
import sys
import tarfile
from dataclasses import replace
from pathlib import Path

from people import World
from stored import cast_of, store, timed

import castline
from castline.demo import COLLINS, HOPPER, make_demo


def answers(library):
    paths = [entry.path for entry in library.files.all() if entry.video_id]
    results = {path.name: library.result(path) for path in paths}
    people = {each.name for result in results.values() for each in result.people + result.strangers}
    return {
        "results": {name: result.to_json() for name, result in results.items()},
        "hits": {name: [hit.to_json() for hit in library.search(f'"{name}"')] for name in sorted(people)},
        "stats": library.stats().to_json(),
        "history": [[each.id, each.made, library.corrections.describe(each)] for each in library.corrections.history()],
    }


def label_real(folder):
    clip, cast = make_demo(folder)
    (cast / "credits.csv").write_text(f"person,character\n{COLLINS},Pilot\n{HOPPER},Admiral\n")
    (other := folder / "other.mp4").write_bytes(clip.read_bytes() + b"\0\0\0\x08free")
    (folder / "broken.mp4").write_text("no video")
    castline.label(clip, cast, library=folder / "library", preset="fast")  # This index is then superseded.
    with castline.Engine(library=folder / "library") as engine, castline.Archive(engine) as archive:
        list(archive.label([clip, shutil.copy(clip, folder / "demo copy.mp4"), folder / "broken.mp4"], cast))
    castline.label(other, cast, library=folder / "library", names="character")
    return clip, other


def correct(library, clip, other):
    world, fix, truths = World(7), library.corrections, {}
    cast = cast_of(world, {"Ann": 0, "Bob": 1, "Cy": 2})
    for path in (a := Path("/archive/a.mkv"), b := Path("/archive/b.mkv")):
        tracks, truths[path] = world.footage(50)
        store(library, path, [replace(timed(t, t.start_s, t.end_s), crops=[b"crop"] * 2) for t in tracks], cast)

    def refs(path, person):
        return [(path, id) for id, who in enumerate(truths[path], 1) if who == person]

    def group(path, person):
        return library.result(path).tracks[refs(path, person)[-1][1] - 1].stranger

    fix.rename(group(a, 3), "Zoë")
    list(castline.refine(library))
    fix.merge(group(a, 4), group(a, 5))
    fix.reject(refs(b, 6)[:1])
    fix.reject(refs(b, 0)[:1])
    fix.confirm(refs(a, 1)[:2])
    fix.rename("Ann", "Anna")
    fix.rename("Bob", "Ann")
    fix.merge("Cy", "Anna")
    fix.split((clip, 1), 1.0)
    fix.assign([(clip, 5)], "Double")
    fix.confirm([(other, 2)])
    fix.rename("Pilot", "Captain")
    fix.no_face(refs(a, 2)[:1])


def main(folder):
    clip, other = label_real(folder)
    with castline.Library(folder / "library") as library:
        correct(library, clip, other)
        (folder / "corrections.json").write_bytes(library.corrections.dump())
        library.database.back_up(folder / "kept")
        steps, states = [answers(library)], {e.path.name: [e.state, e.video_id] for e in library.files.all()}
        while library.corrections.history():
            library.corrections.undo()
            steps.append(answers(library))
    (folder / "answers.json").write_text(json.dumps({"folder": str(folder), "files": states, "after_undoing": steps}))
    with tarfile.open(Path(__file__).with_name("released.tar.xz"), "w:xz") as archive:
        archive.add(folder / "kept" / "library.sqlite3", "library/library.sqlite3")
        for name in ("answers.json", "corrections.json", "demo.mp4", "demo-cast"):
            archive.add(folder / name, name)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
