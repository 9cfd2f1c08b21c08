import json
import shutil
import socket
import subprocess
import sys
import threading
import urllib.request
from contextlib import contextmanager

import pytest

import castline
from castline.demo import COLLINS, HOPPER
from support.footage import scene, write_video
from support.processes import wait_for


@pytest.fixture
def drop(tmp_path):
    (tmp_path / "drop").mkdir()
    return tmp_path / "drop"


@contextmanager
def watching(engine, *arguments, **options):
    with castline.Archive(engine) as archive:
        watcher, stop = (
            castline.Watcher(archive, *arguments, **{"settle_s": 0.3, "sidecars": True} | options),
            threading.Event(),
        )
        thread = threading.Thread(target=watcher.run, args=(stop,))
        thread.start()
        try:
            yield watcher
        finally:
            stop.set()
            thread.join()


def names_beside(video):
    sidecar = video.with_name(video.name + ".castline.json")
    return sidecar.exists() and {person["name"] for person in json.loads(sidecar.read_text())["people"]}


def test_a_day_in_a_drop_folder(engine, drop, clip, cast, tmp_path):
    people = tmp_path / "people"
    people.mkdir()
    shutil.copy(cast / f"{HOPPER}.jpg", people)
    shutil.copy(clip, drop / "at-start.mp4")
    whole = write_video(
        tmp_path / "whole.mp4",
        scene(6, "grey", {HOPPER: lambda t: 30 * t}),
        container_options={"movflags": "faststart"},
    )
    content, late = whole.read_bytes(), drop / "sub" / "late.mp4"

    def state(path):
        return (entry := engine.library.store.files.get(path)) and entry.state

    with watching(engine, drop, people, rescan_s=999) as watcher:
        wait_for(lambda: names_beside(drop / "at-start.mp4") == {HOPPER})

        late.parent.mkdir()
        (late.parent / "late.mp4.part").write_bytes(content[: len(content) // 2])
        (late.parent / "late.mp4.part").rename(late)
        wait_for(lambda: state(late) == "partial")
        late.write_bytes(content)
        wait_for(lambda: state(late) == "done")

        drop.rename(tmp_path / "away")
        wait_for(lambda: not watcher.folder_present)
        assert engine.library.result(late).people[0].screen_time_s == pytest.approx(6)
        (tmp_path / "away").rename(drop)
        wait_for(lambda: watcher.folder_present)

        watcher._archive.executor.analyse = None
        shutil.copy(cast / f"{COLLINS}.jpg", people)
        wait_for(lambda: names_beside(drop / "at-start.mp4") == {HOPPER, COLLINS})
        engine.library.corrections.rename(HOPPER, "Admiral")
        (drop / "notes.txt").touch()
        wait_for(lambda: names_beside(drop / "at-start.mp4") == {"Admiral", COLLINS})
    assert [entry.path.name for entry in engine.library.store.files.all()] == ["at-start.mp4", "late.mp4"]
    assert late.read_bytes() == content


def test_a_file_is_left_alone_while_it_grows(engine, drop, monkeypatch):
    now = [0.0]
    with castline.Archive(engine) as archive:
        watcher, taken = castline.Watcher(archive, drop, settle_s=5), []
        monkeypatch.setattr("castline.services.watch.time.monotonic", lambda: now[0])
        monkeypatch.setattr(archive, "submit", lambda paths, *_: taken.extend((now[0], p.name) for p in paths) or {})
        for now[0] in (0, 4, 8, 12, 14):
            if now[0] <= 8:
                (drop / "a.mp4").write_bytes(bytes(now[0]))
            watcher.scan()
        monkeypatch.undo()
    assert taken == [(14, "a.mp4")]


def test_rescans_find_files_when_no_events_come(engine, drop, clip, cast, monkeypatch):
    monkeypatch.setattr(castline.Watcher, "_listen", lambda self, stop: None)
    with watching(engine, drop, cast, rescan_s=0.5):
        shutil.copy(clip, drop / "a.mp4")
        wait_for(lambda: names_beside(drop / "a.mp4") == {HOPPER, COLLINS})


def test_the_daemon_logs_json_serves_metrics_and_stops_on_sigterm(drop, clip, cast):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    shutil.copy(clip, drop)
    command = [
        sys.executable,
        "-m",
        "castline",
        "watch",
        drop,
        "--cast",
        cast,
        "--settle",
        "0",
        "--metrics-port",
        str(port),
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as daemon:
        try:
            event = next(event for event in map(json.loads, daemon.stderr) if event["event"] == "video")
            get = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
            health, metrics = (get(f"http://127.0.0.1:{port}/{page}").read().decode() for page in ("health", "metrics"))
        finally:
            daemon.terminate()
        assert daemon.wait(20) == 0
    assert (event["state"], health) == ("done", "ok\n") and 'castline_videos{state="done"} 1.0' in metrics
    assert [path.name for path in drop.iterdir()] == [clip.name]
