"""Runs over many files, with the faults that a long run meets."""

import json
import multiprocessing
import shutil
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path

import psutil
import pytest

import castline
from castline.demo import COLLINS, HOPPER
from castline.execute import remote, worker
from castline.store.database import FILE_NAME
from support.footage import scene, write_video
from support.processes import start, wait_for, workers


@pytest.fixture(scope="module")
def long_video(tmp_path_factory):
    """Four minutes at five frames a second."""
    shots = (scene(2, ("navy", "olive")[n % 2], {(HOPPER, COLLINS)[n % 2]: lambda t: 40 * t}) for n in range(24))
    return write_video(tmp_path_factory.mktemp("long") / "long.mp4", chain(*shots), stamps=range(0, 6000, 5))


@pytest.fixture(scope="module")
def undisturbed(long_video, demo, tmp_path_factory):
    return castline.label(long_video, demo[1], library=tmp_path_factory.mktemp("undisturbed")).to_json()


@pytest.fixture
def folder(tmp_path, clip):
    (tmp_path / "in" / "sub").mkdir(parents=True)
    shutil.copy(clip, tmp_path / "in" / "a.mp4")
    write_video(tmp_path / "in" / "sub" / "b.MKV", scene(1, "grey", {HOPPER: 9}), format="matroska")
    for name in ("broken.mp4", "a.srt", "._a.mp4", "c.mp4.part"):
        (tmp_path / "in" / name).write_text("no video")
    return tmp_path / "in"


def states(command):
    return {Path(e["path"]).name: e["state"] for e in map(json.loads, command("status", "--json").stdout.splitlines())}


def test_a_folder_is_labelled_once_and_a_failure_waits_to_be_retried(command, folder, cast, monkeypatch):
    first = command("label", folder, "--cast", cast, "--json")
    assert first.exit_code == 1 and len(first.stdout.splitlines()) == 2
    assert states(command) == {"a.mp4": "done", "b.MKV": "done", "broken.mp4": "failed"}
    assert "not a readable video" in command("status").stdout
    monkeypatch.setattr(worker, "_Process", None)
    (folder / "a.mp4").rename(folder / "a2.mp4")
    second = command("label", folder, "--cast", cast, "--json")
    assert second.stdout == first.stdout.replace("a.mp4", "a2.mp4") and "broken.mp4: not a readable" in second.stderr
    command("status", "--retry")
    assert states(command)["broken.mp4"] == "queued"


def test_a_killed_run_is_taken_over_at_the_segment_it_lacks(engine, long_video, cast, undisturbed):
    run = start("label", long_video, "--cast", cast)
    wait_for(lambda: (entry := engine.library.store.files.get(long_video)) and entry.progress)
    children = run.children(True)
    run.kill()
    run.communicate()
    wait_for(lambda: all(not child.is_running() or child.status() == psutil.STATUS_ZOMBIE for child in children))
    assert [entry.state for entry in engine.library.status()] == ["queued"]
    seen = []
    assert engine.label(long_video, cast, progress=lambda time_s, _: seen.append(time_s)).to_json() == undisturbed
    assert min(filter(None, seen)) >= 60


def test_two_processes_share_the_work(engine, folder, long_video, cast):
    runs = [start("label", long_video, folder / "a.mp4", folder / "sub", "--cast", cast, "--json") for _ in range(2)]
    first, second = (run.communicate()[0] for run in runs)
    assert first == second and [run.returncode for run in runs] == [0, 0]
    # A second analysis of any video would have used up more track ids than there are tracks.
    ((count, highest),) = engine.library.store.database.run("SELECT count(*), max(id) FROM tracklets")
    assert count == highest == sum(len(json.loads(line)["tracks"]) for line in first.splitlines())


@pytest.mark.parametrize("ray", [None, "local"])
def test_a_worker_killed_mid_file_is_replaced(engine, long_video, cast, undisturbed, folder, ray):
    killed = []

    def kill_once(path, time_s, _):
        if time_s > 70 and not killed:
            killed.extend(workers())
            for process in killed:
                process.kill()

    with castline.Archive(engine, ray=ray) as archive:
        good, bad = archive.label([long_video, folder / "broken.mp4"], cast, progress=kill_once)
    assert killed and engine.library.result(good.path).to_json() == undisturbed
    assert "not a readable video" in bad.error


@pytest.mark.parametrize(("fault", "cause"), [(signal.SIGSTOP, "hung"), (signal.SIGSEGV, "crashed (SIGSEGV)")])
def test_a_file_that_always_hangs_or_crashes_fails_and_the_rest_go_on(
    engine, long_video, clip, monkeypatch, fault, cause
):
    monkeypatch.setattr(remote, "STALL_S", 4)
    monkeypatch.setattr("castline.services.archive.ATTEMPTS", 2)

    def strike(path, time_s, _):
        for process in workers() if path == long_video and time_s else ():
            process.send_signal(fault)

    with castline.Archive(engine) as archive:
        (bad,), (good,) = archive.label([long_video], progress=strike), archive.label([clip])
    assert cause in bad.error and good.error is None and not workers()
    assert engine.library.store.files.get(long_video).error == bad.error


def test_a_full_disk_stops_the_run_and_loses_nothing(engine, clip, long_video, cast, undisturbed):
    before, database = engine.label(clip, cast), engine.library.store.database
    database.run(f"PRAGMA max_page_count = {database.run('PRAGMA page_count')[0][0] + 3}")
    with pytest.raises(castline.LibraryError, match="disk is full"), castline.Archive(engine) as archive:
        list(archive.label([long_video], cast))
    database.run("PRAGMA max_page_count = 1000000")
    assert engine.library.result(clip) == before and engine.label(long_video, cast).to_json() == undisturbed


def test_a_backup_of_a_library_in_use_is_whole(command, engine, clip, cast, long_video, tmp_path):
    before = engine.label(clip, cast)
    with ThreadPoolExecutor() as pool:
        pool.submit(engine.label, long_video, cast)
        wait_for(lambda: (entry := engine.library.store.files.get(long_video)) and entry.progress)
        assert command("backup", tmp_path / "copy").exit_code == 0
    assert command("backup", tmp_path / "copy").exit_code == 2
    assert sqlite3.connect(tmp_path / "copy" / FILE_NAME).execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    with castline.Library(tmp_path / "copy") as copy:
        assert copy.result(clip) == before
    assert castline.label(long_video, cast, library=tmp_path / "copy") == engine.library.result(long_video)


def test_many_cores_get_more_processes_only_for_more_files(engine, folder, cast, monkeypatch):
    monkeypatch.setattr(worker, "core_count", lambda: 16)
    monkeypatch.setattr(worker, "PROCESS_BYTES", 1)
    for number in range(2):
        write_video(folder / f"{number}.mp4", scene(1, "grey", {HOPPER: 20 + number}))
    with castline.Archive(engine) as archive:
        enrolled = archive.enrol(cast)
        assert (archive.executor.lanes, len(multiprocessing.active_children())) == (8, 1)
        outcomes = list(archive.label([folder], enrolled))
        assert 1 < len(multiprocessing.active_children()) <= 4
    assert [outcome.path.name for outcome in outcomes if outcome.error] == ["broken.mp4"]
    assert not multiprocessing.active_children()
