from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import castline
from castline.execute.worker import WorkerExecutor
from castline.model.segments import Run


def test_lanes_that_start_together_all_work_with_no_retry(engine, clip):
    with closing(WorkerExecutor(engine.recipe, lanes=6)) as executor, ThreadPoolExecutor(6) as pool:
        lasts = list(pool.map(lambda _: list(executor.analyse(clip, Run()))[-1], range(6)))
    assert [len(step.tracklets) for step in lasts] == [4] * 6


@pytest.mark.parametrize("ray", [None, "local"])
def test_what_a_worker_logs_comes_home_once(engine, clip, cast, caplog, ray):
    castline.Engine().enrol(cast)
    caplog.clear()
    with caplog.at_level("INFO", "castline"), castline.Archive(engine, ray=ray) as archive:
        list(archive.label([clip], cast))
    assert caplog.messages.count("running on the CPU") == 1
