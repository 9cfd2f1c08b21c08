"""One more correction on a three-hour video that has 2,000 already, in Python and by the command."""

import argparse
import json
import statistics
import tempfile
import time
from pathlib import Path

from castline import Library
from common import castline, print_table
from generated import World
from generated_library import cast_of, store, timed

HOURS, EARLIER, RUNS = 3, 2000, 5
LEADS, GUESTS = ["Ross", "Rachel", "Joey", "Monica", "Chandler", "Phoebe"], 30


def generate(library: Library, video: Path, count: int) -> None:
    """Each earlier correction is one action. Seven in ten name a track; the rest reject, hide or split one."""
    world, shot_s = World(len(LEADS) + GUESTS), HOURS * 3600 / (count // 2)
    tracks, truth = world.footage(count, shares=[0.8 / len(LEADS)] * len(LEADS) + [0.2 / GUESTS] * GUESTS, faces=4)
    tracks = [timed(t, t.shot * shot_s, (t.shot + 1) * shot_s, round(5 * shot_s)) for t in tracks]
    shots = [(number * shot_s, (number + 1) * shot_s) for number in range(count // 2)]
    store(library, video, tracks, cast_of(world, {name: at for at, name in enumerate(LEADS)}), shots=shots)
    names, fingerprint, actions = [*LEADS, *(f"Guest {n}" for n in range(GUESTS))], library.video(video).fingerprint, []
    for number, at in enumerate(world.random.choice(count, EARLIER, replace=False).tolist()):
        track, kind = tracks[at], ("not", "no_face", "split", *["name"] * 7)[number % 10]
        correction = {
            "kind": kind,
            "name": {"name": names[truth[at]], "not": names[truth[at] - 1]}.get(kind),
            "fingerprint": fingerprint,
            "start_s": track.start_s,
            "end_s": track.end_s,
            "at_s": (track.start_s + track.end_s) / 2 if kind == "split" else None,
            "boxes": track.boxes.tolist(),
        }
        actions.append({"id": f"{number:012}", "made": "2027-01-01T00:00:00+00:00", "corrections": [correction]})
    library.corrections.load(json.dumps({"castline_corrections": 1, "actions": actions}).encode())


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--tracks", type=int, nargs="+", default=[3000, 13_000])
    rows = []
    for count in arguments.parse_args().tracks:
        with tempfile.TemporaryDirectory() as folder, Library(folder) as library:
            video, seconds = Path(folder, "long.mkv"), []
            generate(library, video, count)
            ids = [track.id for track in library.result(video).tracks]
            for id in ids[:RUNS]:
                started = time.perf_counter()
                library.corrections.assign([(video, id)], "Ross")
                seconds.append(time.perf_counter() - started)
            runs = [castline("correct", "assign", video, "Joey", id, "--library", folder) for id in ids[-RUNS:]]
            whole_s, peak_mb = statistics.median(run.seconds for run in runs), max(run.peak_mb for run in runs)
            rows.append([count, f"{statistics.median(seconds):.2f}", f"{whole_s:.2f}", f"{peak_mb:.0f}"])
    print_table(["Tracks", "Python, s", "Whole command, s", "Its peak MB"], rows)


if __name__ == "__main__":
    main()
