"""A damaged library is reported, and never copied as sound or made anew."""

import os

import numpy as np
import pytest

import castline
from castline.store.database import FILE_NAME
from generated import World
from generated_library import cast_of, store

PAGE = 4096


@pytest.fixture
def file(library_folder, tmp_path):
    world = World(4)
    with castline.Library() as library:
        store(library, tmp_path / "a.mkv", world.footage(1500)[0], cast_of(world, {"Ann": 0}))
    return library_folder / FILE_NAME


def overwrite(file, content):
    with file.open("r+b") as opened:
        opened.seek(file.stat().st_size // PAGE // 2 * PAGE)
        opened.write(content)


HARMS = {
    "zeros": lambda file: overwrite(file, bytes(40 * PAGE)),
    "noise": lambda file: overwrite(file, np.random.default_rng(0).bytes(40 * PAGE)),
    "one page": lambda file: overwrite(file, bytes(PAGE)),
    "cut short": lambda file: os.truncate(file, file.stat().st_size // 2),
    "no header": lambda file: file.write_bytes(bytes(PAGE) + file.read_bytes()[PAGE:]),
    "empty": lambda file: os.truncate(file, 0),
}


@pytest.mark.parametrize("harm", HARMS)
def test_doctor_and_backup_report_it(file, command, tmp_path, harm):
    HARMS[harm](file)
    damaged, doctor, backup = file.read_bytes(), command("doctor"), command("backup", tmp_path / "copy")
    assert doctor.exit_code == backup.exit_code == 1
    assert "the library is damaged" in doctor.stdout and "the library is damaged" in backup.stderr
    assert not list((tmp_path / "copy").glob("*")) and file.read_bytes() == damaged


@pytest.mark.parametrize("verb", ["status", "stats", "label x.mp4", "correct import x.json"])
def test_an_emptied_library_is_not_made_anew(file, command, verb):
    os.truncate(file, 0)
    run = command(*verb.split())
    assert run.exit_code == 1 and "its file is empty" in run.stderr and not file.stat().st_size


def test_doctor_passes_a_sound_library_and_makes_none(file, command, tmp_path):
    assert command("doctor").exit_code == 0
    assert "none yet" in command("doctor", "--library", tmp_path / "typo").stdout and not (tmp_path / "typo").exists()
