"""Trains the verifier and both Siamese variants with the command's defaults, and tests them on another source.

It times enrolment too, so one run gives every time in docs/cast.md and docs/training.md.
"""

import json
import os
import tempfile
from pathlib import Path

from accuracy import load_reel
from cast import timings
from castline import Engine
from castline.model.weights import Weights
from castline.runtime.siamese import Siamese
from castline.runtime.verifier import Verifier
from castline.training import siamese, verifier
from common import castline, parser, print_table

TRAININGS = {"verifier": ["verifier"], "pixels": ["siamese"], "embeddings": ["siamese", "--on", "embeddings"]}


def train(name: str, portraits: Path, output: Path, seed: int) -> list[object]:
    """The whole command on an empty library, so reading the photos counts."""
    with tempfile.TemporaryDirectory() as library:
        cpu_before = sum(os.times()[2:4])
        run = castline(
            "train", *TRAININGS[name], portraits, "-o", output, "--seed", seed, "--library", library, "--json"
        )
    cpu_s = sum(os.times()[2:4]) - cpu_before
    return [
        name,
        f"{run.seconds:.0f}",
        f"{cpu_s:.0f}",
        f"{run.peak_mb:.0f}",
        spelled(json.loads(run.stdout)["validation"]),
    ]


def spelled(scores: dict[str, float]) -> str:
    return ", ".join(f"{key} {round(value, 3)}" for key, value in scores.items())


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("out", type=Path, help="where to leave the three weights files")
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--library", type=Path, help="keeps the reel's index between runs")
    args = arguments.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    files = {name: args.out / f"{name}.safetensors" for name in TRAININGS}
    rows = [train(name, args.data / "portraits", file, args.seed) for name, file in files.items()]
    print_table(["Training", "Seconds", "CPU seconds", "Peak MB", "On held-out people"], rows)

    cast = args.data / "casts" / "friends"
    with tempfile.TemporaryDirectory() as scratch, Engine(library=args.library or scratch) as engine:
        print_table(["", "Seconds", "CPU seconds"], timings(cast, Path(scratch), None))
        crops = verifier.sample_crops(engine, sorted(cast.glob("*/*")), None, args.seed, lambda _: None)
        network = Verifier.of(Weights.read(files["verifier"], "verifier"))
        rows = [["verifier", spelled(verifier.validate(network, verifier.Crops.joined(list(crops.values())))), "", ""]]
        reel = load_reel(engine, args.data / "reels" / "episode.mp4", cast)
        for on in ("pixels", "embeddings"):
            weights = Weights.read(files[on], "siamese")
            people = siamese.People.of(reel.cast, reel.cast.names, pixels=on == "pixels")
            _, scores = siamese.validate(Siamese.of(weights), people)
            named = reel.siamese(weights).to_json()
            strangers = f"{named['strangers_named']} of {named['strangers']}"
            rows.append([on, spelled(scores), f"{named['accuracy']:.3f}", strangers])
    print_table(["Network", "On the photos of casts/friends", "Accuracy on episode", "Strangers named"], rows)


if __name__ == "__main__":
    main()
