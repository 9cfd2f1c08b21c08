import json
import os
import shutil
import struct
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

import castline
from castline import CastError
from castline.cast.agreement import compare_people
from castline.cast.folder import photos_by_person
from castline.cast.photos import find_faces
from castline.demo import COLLINS, HOPPER, portrait
from castline.model.arrays import unit


def both(hopper_size=(300, 340)):
    picture = Image.new("RGB", (760, 520), "grey")
    picture.paste(portrait(COLLINS), (0, 0))
    picture.paste(portrait(HOPPER).resize(hopper_size), (300, 0))
    return picture


def another(name):
    """Differs from the portrait about as much as another photo would."""
    return ImageOps.mirror(portrait(name)).convert("L").resize((100, 85)).resize((300, 255))


def save(folder, photos):
    for name, picture in photos.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        picture.save(folder / name)
    return folder


@pytest.fixture
def likeness(engine, tmp_path):
    known = engine.enrol(save(tmp_path / "known", {f"{name}.png": portrait(name) for name in (COLLINS, HOPPER)}))
    return {name: faces.embeddings[0] for name, faces in zip(known.names, known.references, strict=True)}


def test_a_group_photo_gives_the_face_that_agrees_with_the_others(engine, tmp_path, likeness):
    photos = {"Eileen/alone.jpg": another(COLLINS), "Eileen/group.jpg": both((450, 510))}
    (faces,) = engine.enrol(save(tmp_path / "cast", photos)).references
    assert len(faces.embeddings) == 2 and (faces.embeddings @ likeness[COLLINS] > 0.5).all()


def test_a_lone_group_photo_gives_the_face_that_is_nobody_else(engine, tmp_path, likeness):
    cast = engine.enrol(save(tmp_path / "cast", {"Eileen.jpg": both(), "Grace.jpg": portrait(HOPPER)}))
    assert cast.references[0].embeddings[0] @ likeness[COLLINS] > 0.7


def test_a_lone_group_photo_that_nothing_settles_is_refused(engine, tmp_path):
    with pytest.raises(CastError, match="shows 2 faces"):
        engine.enrol(save(tmp_path / "cast", {"Eileen.jpg": both((200, 226))}))


def test_a_photo_filed_under_the_wrong_person_is_dropped(engine, tmp_path, likeness):
    photos = {
        "E/1.jpg": portrait(COLLINS),
        "E/2.jpg": another(COLLINS),
        "E/3.jpg": ImageOps.mirror(portrait(HOPPER)),
        "G.jpg": portrait(HOPPER),
    }
    eileen, grace = engine.enrol(save(tmp_path / "cast", photos)).references
    assert (len(eileen.embeddings), len(grace.embeddings)) == (2, 1)
    assert (eileen.embeddings @ likeness[COLLINS] > 0.5).all()


def turned(path, format="JPEG"):
    exif = Image.Exif()
    exif[0x0112] = 6
    portrait(HOPPER).rotate(90, expand=True).save(path, format, exif=exif)


def grey_levels(dtype):
    return np.array(portrait(HOPPER).convert("L"), dtype)


def hiding_someone(path):
    picture = both().convert("RGBA")
    picture.putalpha(Image.fromarray(np.tile(np.where(np.arange(760) < 300, 0, 255).astype(np.uint8), (520, 1))))
    picture.save(path, "PNG")


FORMS = {
    "exif-rotated": turned,
    "huge": lambda path: portrait(HOPPER).resize((4500, 5100)).save(path, "JPEG"),
    "face fills it": lambda path: portrait(HOPPER).crop((85, 70, 215, 225)).resize((900, 1070)).save(path, "JPEG"),
    "tiny": lambda path: portrait(HOPPER).crop((70, 50, 230, 240)).resize((54, 64)).save(path, "PNG"),
    "16-bit": lambda path: Image.fromarray(grey_levels(np.uint16) * 257).save(path, "PNG"),
    "cmyk": lambda path: portrait(HOPPER).convert("CMYK").save(path, "JPEG"),
    "palette": lambda path: portrait(HOPPER).convert("P").save(path, "GIF"),
    "12 bits in 16": lambda path: Image.fromarray(grey_levels(np.uint16) * 16).save(path, "TIFF"),
    "16-bit pgm": lambda path: Image.fromarray(grey_levels(np.uint16) * 257).save(path, "PPM"),
    "float": lambda path: Image.fromarray(grey_levels(np.float32) / 255).save(path, "TIFF"),
    "float colour": lambda path: tifffile.imwrite(path, np.array(portrait(HOPPER), np.float32), photometric="rgb"),
    "alpha": hiding_someone,
    "grey and alpha": lambda path: portrait(HOPPER).convert("LA").save(path, "PNG"),
    "lab": lambda path: portrait(HOPPER).convert("LAB").save(path, "TIFF"),
    "exif-rotated tiff": lambda path: turned(path, "TIFF"),
    "avif": lambda path: portrait(HOPPER).save(path, "AVIF", speed=10),
    "webp": lambda path: portrait(HOPPER).save(path, "WEBP"),
    "heic": lambda path: portrait(HOPPER).save(path, "HEIF"),
}


@pytest.mark.parametrize("form", FORMS)
def test_photos_as_people_save_them(tmp_path, exact_models, form):
    FORMS[form](tmp_path / "photo.jpg")
    portrait(HOPPER).save(tmp_path / "clean.png")
    found, clean = (find_faces(tmp_path / name, exact_models) for name in ("photo.jpg", "clean.png"))
    assert len(found.embeddings) == 1 and found.embeddings[0] @ clean.embeddings[0] > 0.7


def test_the_folder_layout(tmp_path):
    files = [
        "Ada/1.JPG",
        "Ada/old/2.png",
        "Ada/notes.txt",
        "Ada/._1.JPG",
        "Ada.jpg",
        "J. R. Zoe\u0308.webp",
        "README.md",
        "__MACOSX/a.jpg",
    ]
    for name in files:
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).touch()
    found = {name: [path.name for path in paths] for name, paths in photos_by_person(tmp_path).items()}
    assert found == {"Ada": ["1.JPG", "2.png", "Ada.jpg"], "J. R. Zoë": ["J. R. Zoe\u0308.webp"]}


def compared(**folders):
    """Each folder is a string with a letter for who each photo shows."""
    chance = np.random.default_rng(0)
    looks = {letter: chance.normal(size=512) for letter in sorted({*"".join(folders.values())})}
    people = [unit(np.array([looks[who] + 0.9 * chance.normal(size=512) for who in own])) for own in folders.values()]
    agreement = compare_people(list(folders), people)
    kept = [
        "".join(who for who, no in zip(*pair, strict=True) if not no)
        for pair in zip(folders.values(), agreement.problems, strict=True)
    ]
    return kept, agreement.doubts


@pytest.mark.parametrize(
    ("folders", "kept"),
    [
        ({"A": "aaaxaxxay"}, ["aaaaa"]),
        ({"A": "xaya"}, ["aa"]),
        ({"A": "aabbb", "B": "bbb"}, ["aa", "bbb"]),
        ({"A": "ab", "B": "bc", "C": "c"}, ["a", "b", "c"]),
    ],
)
def test_other_people_are_dropped(folders, kept):
    assert compared(**folders) == (kept, [])


def test_what_photos_cannot_settle_is_kept_and_reported():
    assert compared(A="aaaax", B="aa", C="c") == (["aaaa", "aa", "c"], ["A and B look like one person"])
    assert compared(A="aaaax", B="aaaaaa") == (["aaaa", "aaaaaa"], ["A and B look like one person"])
    kept, (doubt,) = compared(A="aabb")
    assert kept == ["aabb"] and "photos of A look like different people" in doubt


def png_header(width, height):
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n\0\0\0\r" + header + struct.pack(">I", zlib.crc32(header)) + b"\0\0\0\0IDAT"


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_check_gives_each_photo_its_reason(command, tmp_path):
    photos = {
        "E/1.png": portrait(COLLINS),
        "E/group.png": ImageOps.mirror(both()).convert("L").resize((300, 180)),
        "E/misfiled.png": another(HOPPER),
        "E/wall.png": Image.new("RGB", (99, 99), "tan"),
        "G/1.png": portrait(HOPPER),
        "G/2.png": portrait(HOPPER).resize((100, 113)),
        "G/3.png": ImageOps.expand(portrait(HOPPER), 40),
    }
    folder = save(tmp_path / "cast", photos)
    junk = {"page.jpg": b"<html>", "big.png": png_header(12_000, 12_000), "vast.png": png_header(10**5, 10**5)}
    (folder / "N").mkdir()
    for name, content in (junk | {"sparse.tif": b""}).items():
        (folder / "N" / name).write_bytes(content)
    os.truncate(folder / "N/sparse.tif", 600_000_000)
    os.mkfifo(folder / "N/pipe")
    run = command("cast", "check", folder, "--json", "--sheet", tmp_path / "sheet.png")
    said = {os.path.relpath(row["path"], folder): row["reason"] for row in map(json.loads, run.stdout.splitlines())}
    assert sorted(said.pop(f"G/{number}.png")[:9] for number in "123") == ["a copy of", "a copy of", "the only "]
    assert said == {
        "E/1.png": "the only face",
        "E/group.png": "the best fit of 2 faces",
        "E/misfiled.png": "shows G",
        "E/wall.png": "no face found",
        "N/big.png": "over the limit of 120 million pixels",
        "N/vast.png": "over the limit of 120 million pixels",
        "N/page.jpg": "not a readable photo",
        "N/pipe": "not a file",
        "N/sparse.tif": "over the limit of 500 MB",
    }
    assert run.exit_code == 1 and "N is left out" in run.stderr
    assert {(0x1A, 0x9E, 0x3F), (0xD4, 0x20, 0x20)} <= {
        c for _, c in Image.open(tmp_path / "sheet.png").getcolors(10**6)
    }
    assert "E: 2 of 4 used" in command("cast", "check", folder).stdout


def test_photos_are_read_again_only_when_their_faces_could_differ(engine, cast, tmp_path):
    digest = engine.enrol(cast).digest
    (tmp_path / "exact.yaml").write_text("precision: float32")
    for options, read_again in (({"preset": "fast"}, False), ({"config": tmp_path / "exact.yaml"}, True)):
        with castline.Engine(**options) as other:
            assert other.enrol(cast).digest == digest or read_again
            assert bool(other.executor._models) == read_again


def test_results_can_show_characters(command, clip, cast, tmp_path):
    folder = shutil.copytree(cast, tmp_path / "cast")
    (folder / "credits.csv").write_text(f"person,character\n{HOPPER},The Admiral\n")
    with castline.Engine(names="character") as engine:
        assert {person.name for person in engine.label(clip, folder).people} == {COLLINS, "The Admiral"}
    for names, shown in (("actor", HOPPER), ("character", "The Admiral")):
        result = json.loads(command("refine", "--cast", folder, "--names", names, "--json").stdout)
        assert {person["name"] for person in result["people"]} == {COLLINS, shown}
