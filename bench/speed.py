"""Whole commands side by side: Castline with each decoder and preset, its peers, and decoding alone."""

import sys
import tempfile
from pathlib import Path

from castline.runtime.packs import load_pack
from common import CLIP_CASTS, Run, label_afresh, loop_clip, parser, print_table, run
from published import as_float_file

PEERS = Path(__file__).with_name("peers.py")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--clip", default="sitcom-720p", choices=CLIP_CASTS)
    arguments.add_argument("--loops", type=int, default=20)
    arguments.add_argument("--slow-loops", type=int, default=8, help="for the rows that embed every frame")
    arguments.add_argument("--memory", action="store_true", help="also run a video ten times longer")
    args = arguments.parse_args()
    clip, cast = args.data / "clips" / f"{args.clip}.mp4", args.data / "casts" / CLIP_CASTS[args.clip]
    pack = load_pack()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yunet, sface = (as_float_file(model.source, folder) for model in (pack.detector, pack.embedder))
        scrfd = args.data / "models" / "scrfd_2.5g_kps.onnx"
        long, short = folder / "long.mp4", folder / "short.mp4"
        frames = {long: loop_clip(clip, args.loops, long), short: loop_clip(clip, args.slow_loops, short)}
        once = folder / "once.mp4"
        frames[once] = loop_clip(clip, 1, once)
        label_afresh(clip, cast)  # Fills the caches of compiled kernels and rewritten graphs.

        def peer(*peer_arguments: object) -> Run:
            return run(sys.executable, PEERS, *peer_arguments)

        runs = [
            ("OpenCV, every fifth frame (the sampled peer)", long, peer("opencv", long, cast, yunet, sface, 5)),
            ("Castline", long, label_afresh(long, cast)),
            ("Castline, `--decoder decord`", long, label_afresh(long, cast, "--decoder", "decord")),
            ("Castline, `--preset fast`", long, label_afresh(long, cast, "--preset", "fast")),
            ("Decoding every frame, nothing else", long, peer("decode", long)),
            ("Castline, `--preset every-frame`", short, label_afresh(short, cast, "--preset", "every-frame")),
            ("OpenCV, every frame", short, peer("opencv", short, cast, yunet, sface, 1)),
            ("InsightFace (SCRFD 2.5G), every frame", once, peer("insightface", once, cast, scrfd, sface, 1)),
        ]
        if args.memory:
            longer = folder / "longer.mp4"
            frames[longer] = loop_clip(clip, args.loops * 10, longer)
            runs.append(("Castline, ten times longer", longer, label_afresh(longer, cast)))
    baseline = frames[long] / runs[0][2].seconds
    rows = []
    for title, video, result in runs:
        rate = frames[video] / result.seconds
        rows.append(
            [
                title,
                frames[video],
                f"{result.seconds:.1f}",
                f"{rate:.0f}",
                f"{rate / baseline:.2f}x",
                f"{result.peak_mb:.0f}",
            ]
        )
    print_table(["", "Frames", "Seconds", "Frames/s", "Against the sampled peer", "Peak MB"], rows)


if __name__ == "__main__":
    main()
