"""Archive runs and the daemon under abuse: kills, broken files, many short clips, rescans, and Ray."""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import av
import psutil

from castline import Library
from common import castline, loop_clip, parser, print_table


def start(*arguments: object) -> psutil.Popen:
    command = [sys.executable, "-m", "castline", *map(str, arguments)]
    return psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def distinct_copies(video: Path, folder: Path, count: int) -> list[Path]:
    """An MP4 may end in a `free` box, which changes its content and not its picture."""
    folder.mkdir(exist_ok=True)
    paths = [folder / f"{number:05}.mp4" for number in range(count)]
    for number, path in enumerate(paths):
        path.write_bytes(video.read_bytes() + b"\0\0\0\x10free" + number.to_bytes(8))
    return paths


def first_seconds(clip: Path, seconds: float, out: Path) -> int:
    with av.open(str(clip)) as source, av.open(str(out), "w", options={"movflags": "faststart"}) as target:
        stream, frames, latest = source.streams.video[0], 0, -1
        copy = target.add_stream_from_template(stream, opaque=True)
        for packet in source.demux(stream):
            if packet.pts > latest and frames >= seconds * stream.average_rate:
                return frames
            latest = max(latest, packet.pts)
            packet.pts, packet.dts, packet.stream = packet.pts - stream.start_time, packet.dts - stream.start_time, copy
            target.mux(packet)
            frames += 1
    return frames


def kills(clip: Path, cast: Path, work: Path) -> list[object]:
    loop_clip(clip, 20, work / "long.mp4")
    distinct_copies(work / "long.mp4", work / "videos", 4)
    job, chance = ("label", work / "videos", "--cast", cast, "--json", "--library"), random.Random(0)
    undisturbed, segments, done = castline(*job, work / "undisturbed").stdout, set(), 0
    with Library(work / "killed") as library:
        while done < 50:
            run = start(*job, work / "killed")
            try:
                run.wait(chance.uniform(0.3, 5))
                break
            except psutil.TimeoutExpired:
                # Half the time only the parent dies, and its worker must notice.
                for process in [*run.children(True)] * (done % 2) + [run]:
                    process.kill()
                run.wait()
                done += 1
            now = set(
                map(tuple, library.store.database.run("SELECT pass_id, number FROM segments WHERE found NOT NULL"))
            )
            assert now >= segments, "a segment was lost"
            segments = now
    same = castline(*job, work / "killed").stdout == undisturbed
    return ["SIGKILLs", f"{done} kills, {len(segments)} segments kept; same results: {same}"]


def daemon(clip: Path, cast: Path, work: Path) -> list[object]:
    first_seconds(clip, 2, work / "short.mp4")
    files, chance, samples = distinct_copies(work / "short.mp4", work / "waiting", 500), random.Random(0), []
    for path in files[::10]:
        content = path.read_bytes()
        path.write_bytes(chance.choice([b"", chance.randbytes(5000), content[: chance.randrange(len(content))]]))
    (work / "drop").mkdir()
    run = start("watch", work / "drop", "--cast", cast, "--settle", 1, "--library", work / "library")
    with Library(work / "library") as library:
        for count in range(100, 501, 100):
            for path in files[count - 100 : count]:
                path.rename(work / "drop" / path.name)
            while sum(library.store.files.counts().get(state, 0) for state in ("done", "partial", "failed")) < count:
                time.sleep(0.5)
            family = [run, *run.children(True)]
            samples.append((round(sum(p.memory_info().rss for p in family) / 1e6), sum(p.num_fds() for p in family)))
        started = time.perf_counter()
        run.terminate()
        run.wait()
        ((tracks, highest),) = library.store.database.run("SELECT count(*), max(id) FROM tracklets")
        states = dict(Counter(entry.state for entry in library.store.files.all()))
    stopped = f"stopped in {time.perf_counter() - started:.1f} s"
    return [
        "500 dropped files",
        f"{states}; analysed twice: {tracks != highest}; (MB, open files): {samples}; {stopped}",
    ]


def short_clips(clip: Path, cast: Path, work: Path) -> list[object]:
    short_frames = 200 * first_seconds(clip, 10, work / "short.mp4")
    distinct_copies(work / "short.mp4", work / "clips", 200)
    long_frames = loop_clip(work / "short.mp4", 200, work / "long.mp4")
    long, short = (
        frames / castline("label", work / name, "--cast", cast, "--library", work / f"{name}-library").seconds
        for name, frames in (("long.mp4", long_frames), ("clips", short_frames))
    )
    return ["200 ten-second clips", f"{short:.0f} frames/s; as one file {long:.0f}: {short / long:.0%}"]


def rescan(clip: Path, cast: Path, work: Path) -> list[object]:
    first_seconds(clip, 10, work / "short.mp4")
    (work / "videos").mkdir()
    for number in range(10_000):
        os.link(work / "short.mp4", work / "videos" / f"{number}.mp4")
    job = "label", work / "videos", "--cast", cast, "--library", work / "library"
    castline(*job)
    table, status = castline(*job).seconds, castline("status", "--library", work / "library").seconds
    return ["Rescan of 10,000 files", f"`label` {table:.1f} s, printing every table; `status` {status:.1f} s"]


def ray(clip: Path, cast: Path, work: Path) -> list[object]:
    loop_clip(clip, 5, work / "long.mp4")
    distinct_copies(work / "long.mp4", work / "videos", 4)
    job = "label", work / "videos", "--cast", cast, "--json", "--library"
    alone, spread = castline(*job, work / "alone"), castline(*job, work / "spread", "--ray", "local")
    same = list(map(json.loads, alone.stdout.splitlines())) == list(map(json.loads, spread.stdout.splitlines()))
    return ["Ray", f"{spread.seconds:.1f} s against {alone.seconds:.1f} s; same results: {same}"]


def main() -> None:
    trials = {trial.__name__: trial for trial in (kills, daemon, short_clips, rescan, ray)}
    arguments = parser(__doc__)
    arguments.add_argument("--only", choices=trials, nargs="+", default=list(trials))
    args = arguments.parse_args()
    for name in args.only:
        with tempfile.TemporaryDirectory() as work:
            row = trials[name](args.data / "clips" / "sitcom-720p.mp4", args.data / "casts" / "friends", Path(work))
        print_table(["Trial", "Outcome"], [row])


if __name__ == "__main__":
    main()
