"""Starts, finds and waits for other processes."""

import subprocess
import sys
import time

import psutil


def start(*arguments):
    return psutil.Popen([sys.executable, "-m", "castline", *map(str, arguments)], stdout=subprocess.PIPE, text=True)


def wait_for(condition):
    deadline = time.monotonic() + 90
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def workers():
    ours = {child.pid for child in psutil.Process().children(True)}
    commands = ((p, " ".join(p.info["cmdline"] or ())) for p in psutil.process_iter(["cmdline"]) if p.pid in ours)
    return [process for process, command in commands if "spawn_main" in command or "ray::_Actor" in command]
