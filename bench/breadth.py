"""The default preset beside the sampled peer and plain decoding, on each clip and on other codecs and sizes."""

import math
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import av
from PIL import Image

from castline.runtime.packs import load_pack
from common import CLIP_CASTS, label_afresh, loop_clip, parser, print_table, run
from published import as_float_file

PEERS = Path(__file__).with_name("peers.py")
X264 = "libx264", {"preset": "veryfast"}
X265 = "libx265", {"preset": "ultrafast", "x265-params": "log-level=none"}
PRORES = "prores_ks", {"profile": "0"}
AV1 = "libsvtav1", {"preset": "12"}


def encoded(
    clip: Path, out: Path, codec: tuple[str, dict], size: tuple[int, int], draw: Callable | None = None
) -> Path:
    """Ten seconds of the clip or, with `draw`, of what that makes of each picture."""
    with av.open(str(clip)) as source, av.open(str(out), "w") as target:
        stream = target.add_stream(codec[0], 25, codec[1])
        stream.cctx.width, stream.cctx.height = size
        stream.cctx.pix_fmt = "yuv422p10le" if codec is PRORES else "yuv420p"
        for number, frame in zip(range(250), source.decode(video=0), strict=False):
            frame = av.VideoFrame.from_image(draw(frame.to_image(), number)) if draw else frame
            frame = frame.reformat(*size, "yuv420p")
            frame.pts, frame.time_base, frame.pict_type = number, 1 / stream.average_rate, 0
            target.mux(stream.encode(frame))
        target.mux(stream.encode())
    return out


def variants(data: Path, folder: Path) -> dict[str, Path]:
    clip, sheet = data / "clips" / "sitcom-720p.mp4", Image.new("RGB", (2000, 1080))
    for place, photo in enumerate(sorted((data / "portraits").glob("*/*"))[::18][:100]):
        sheet.paste(Image.open(photo).resize((90, 105)), (place % 17 * 112, 100 + place // 17 * 150))
    recipes = {
        "H.264 1080p": (X264, (1920, 1080)),
        "HEVC 1080p": (X265, (1920, 1080)),
        "AV1 1080p": (AV1, (1920, 1080)),
        "ProRes 1080p": (PRORES, (1920, 1080)),
        "H.264 4K": (X264, (3840, 2160)),
        "No faces, 720p": (X264, (1280, 720), lambda picture, _: picture.crop((0, 480, 1280, 720))),
        "100 faces, 1080p": (X264, (1920, 1080), lambda _, n: sheet.crop((n // 4, 0, n // 4 + 1920, 1080))),
    }
    return {
        title: encoded(clip, folder / (title + (".mov" if recipe[0] is PRORES else ".mp4")), *recipe)
        for title, recipe in recipes.items()
    }


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--minutes", type=float, default=9, help="each video's length")
    arguments.add_argument("--made", action="store_true", help="time re-encoded and drawn videos, not the real clips")
    args = arguments.parse_args()
    pack, rows = load_pack(), []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        weights = [as_float_file(model.source, folder) for model in (pack.detector, pack.embedder)]
        clips = {stem: args.data / "clips" / f"{stem}.mp4" for stem in CLIP_CASTS}
        label_afresh(clips["stage-360p"], args.data / "casts" / "stage")  # Fills the caches.
        for title, clip in (variants(args.data, folder) if args.made else clips).items():
            with av.open(str(clip)) as container:
                clip_s = float(container.streams.video[0].duration * container.streams.video[0].time_base)
            # The peer embeds every face that it sees, and would take an hour over the crowd.
            loops = 1 if title.startswith("100") else math.ceil(args.minutes * 60 / clip_s)
            video = folder / f"long{clip.suffix}"
            frames, cast = loop_clip(clip, loops, video), args.data / "casts" / CLIP_CASTS.get(title, "friends")
            peer = run(sys.executable, PEERS, "opencv", video, cast, *weights, 5)
            ours, decoding = label_afresh(video, cast), run(sys.executable, PEERS, "decode", video)
            rates = [f"{frames / each.seconds:,.0f}" for each in (ours, peer, decoding)]
            shares = f"{peer.seconds / ours.seconds:.2f}x", f"{decoding.seconds / ours.seconds:.0%}"
            rows.append([title, f"{frames:,}", *rates, *shares, f"{ours.peak_mb:,.0f}"])
    print_table(["Video", "Frames", "Castline", "Peer", "Decoding", "Of the peer", "Of decoding", "Peak MB"], rows)


if __name__ == "__main__":
    main()
