"""Enrolment: its speed, and naming accuracy when the cast folder is a mess."""

import random
import shutil
import tempfile
import time
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image

from accuracy import load_reel
from castline import Engine
from castline.demo import HOPPER, portrait
from castline.model.arrays import unit
from common import parser, print_table

# Pictures with no human face that come with scikit-image.
THINGS = ("chelsea", "coffee", "moon", "rocket", "coins", "page")
SEEDS = range(5)


def messy(clean: Path, strangers: Path, out: Path, seed: int) -> Path:
    """Adds to each person 3 photos of another cast member, junk, 2 photos of a stranger and 2 copies."""
    chance, people = random.Random(seed), sorted(clean.iterdir())
    for person in people:
        (out / person.name).mkdir(parents=True)
        own, folder = sorted(person.iterdir()), out / person.name
        other = chance.choice([each for each in people if each != person])
        stranger = chance.choice(sorted(strangers.iterdir()))
        added = {"own": own, "other cast member": chance.sample(sorted(other.iterdir()), 3)}
        added["stranger"] = chance.sample(sorted(stranger.iterdir()), 2)
        for kind, photos in added.items():
            for number, photo in enumerate(photos):
                shutil.copyfile(photo, folder / f"{kind}-{number}.jpg")
        for number, photo in enumerate(map(Image.open, chance.sample(own, 2))):
            photo.convert("RGB").reduce(2).save(folder / f"copy-{number}.jpg", quality=60)
        for thing in chance.sample(THINGS, 3):
            Image.fromarray(getattr(skimage.data, thing)()).save(folder / f"not a face-{thing}.jpg")
        for number, content in enumerate((b"", b"<html>Not found</html>", own[0].read_bytes()[:900])):
            (folder / f"broken file-{number}.jpg").write_bytes(content)
    return out


def timings(cast: Path, scratch: Path, verifier: Path | None) -> list[list[object]]:
    """Start-up apart: the networks have already read one other photo."""
    (scratch / "warm").mkdir()
    portrait(HOPPER).save(scratch / "warm" / "photo.jpg")
    rows = []
    with Engine(library=scratch / "timed", verifier=verifier) as engine:
        engine.enrol(scratch / "warm")
        for title in (f"Enrolling {len(list(cast.glob('*/*')))} photos", "Again, from the cache"):
            started, cpu_started = time.perf_counter(), time.process_time()
            engine.enrol(cast)
            rows.append([title, f"{time.perf_counter() - started:.2f}", f"{time.process_time() - cpu_started:.2f}"])
    return rows


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--verifier", type=Path, metavar="FILE", help="enrol with these trained weights")
    arguments.add_argument("--library", type=Path, help="keeps the reel's index between runs")
    args = arguments.parse_args()
    clean = args.data / "casts" / "friends"
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        print_table(["", "Seconds", "CPU seconds"], timings(clean, scratch, args.verifier))
        with Engine(library=args.library or scratch / "library", verifier=args.verifier) as engine:
            reel = load_reel(engine, args.data / "reels" / "episode.mp4", clean)
            rows, counts = [["Clean", f"{reel.run().accuracy:.3f}"]], defaultdict(Counter)
            looks = unit(np.array([faces.embeddings.mean(0) for faces in reel.cast.references]))
            for seed in SEEDS:
                folder = messy(clean, args.data / "portraits", scratch / str(seed), seed)
                rows.append([f"Messy, seed {seed}", f"{replace(reel, cast=engine.enrol(folder)).run().accuracy:.3f}"])
                for person, verdicts in engine.review(folder).people.items():
                    for verdict in verdicts:
                        used = not verdict.problem
                        wrong = used and reel.cast.names[(looks @ verdict.embedding).argmax()] != person
                        counts[verdict.path.name.partition("-")[0]].update(files=1, used=used, wrong=wrong)
        print_table(["Cast", "Accuracy on episode"], rows)
        print_table(
            ["Kind of file", "Files", "Used", "Of those, nearest to another person of the clean cast"],
            [[kind, *map(int, count.values())] for kind, count in counts.items()],
        )


if __name__ == "__main__":
    main()
