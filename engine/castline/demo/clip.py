"""Makes a short clip and its cast from two public-domain portraits.

Eileen Collins is by NASA. Grace Hopper is by James S. Davis for the US Navy.
"""

from importlib.resources import files
from pathlib import Path

import av
from PIL import Image, ImageOps

COLLINS, HOPPER = "Eileen Collins", "Grace Hopper"
SIZE, RATE = (640, 360), 25
# Seconds, backdrop, and each person's left edge.
SHOTS = [
    (2, (30, 50, 110), {COLLINS: 190}),
    (2, (120, 60, 30), {HOPPER: 220}),
    (1, (30, 110, 60), {}),
    (3, (170, 170, 180), {HOPPER: 40, COLLINS: 340}),
]


def portrait(name: str) -> Image.Image:
    with files("castline.demo").joinpath(name.lower().replace(" ", "-") + ".jpg").open("rb") as file:
        return Image.open(file).convert("RGB")


def make_demo(folder: Path) -> tuple[Path, Path]:
    """Write the clip and the cast folder, and return their paths."""
    clip, cast = folder / "demo.mp4", folder / "demo-cast"
    cast.mkdir(parents=True, exist_ok=True)
    faces = {}
    for name in (COLLINS, HOPPER):
        # The photos differ from the footage, as real ones do.
        ImageOps.mirror(portrait(name)).convert("L").save(cast / f"{name}.jpg")
        faces[name] = portrait(name).resize((220, 250))
    with av.open(str(clip.absolute()), "w") as container:
        stream = container.add_stream("libx264", RATE, {"preset": "veryfast"})
        stream.cctx.width, stream.cctx.height = SIZE
        for seconds, backdrop, people in SHOTS:
            for step in range(seconds * RATE):
                picture = Image.new("RGB", SIZE, backdrop)
                for name, left in people.items():
                    picture.paste(faces[name], (left + step // 2, 55))
                container.mux(stream.encode(av.VideoFrame.from_image(picture)))
        container.mux(stream.encode())
    return clip, cast
