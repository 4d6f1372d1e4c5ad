import itertools
import logging
import os
import signal

import dask
import numpy as np
import pytest
from distributed import Client, LocalCluster
from helpers import generate_crop, write_image

from plateread import PlatereadError
from plateread.batch.runner import read_all

OPTIONS = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
IMAGE = np.zeros((10, 10), np.uint8)


def test_each_image_has_one_result_although_a_worker_is_killed(pipeline, tmp_path):
    paths = [
        write_image(tmp_path / f"{index}.png", generate_crop(f"KA {200 + index} XT").image) for index in range(20)
    ] * 8
    paths.append(tmp_path / "missing.png")
    with LocalCluster(n_workers=2, **OPTIONS) as cluster, Client(cluster, set_as_default=False) as client:
        worker_pids = client.run(os.getpid)
        stream = pipeline.read_many(paths, crops=True, scheduler=cluster.scheduler_address)
        results = list(itertools.islice(stream, 20))
        os.kill(next(iter(worker_pids.values())), signal.SIGKILL)
        results += stream
    assert results == list(pipeline.read_many(paths, crops=True))
    assert results[0].plates and results[-1].error


def test_an_image_that_kills_workers_gets_an_error_and_the_others_are_read():
    def read(photo):
        return os._exit(1) if photo.width == 5 else []

    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        LocalCluster(n_workers=1, **OPTIONS) as cluster,
    ):
        results = list(read_all(read, [IMAGE, IMAGE[:, :5], IMAGE], 1, cluster.scheduler_address))
    assert [result.error for result in results] == [None, "#1: its Dask worker died in every attempt", None]


def test_a_cluster_without_workers_is_reported_and_waited_for(caplog):
    class ScaleOnWarning(logging.Handler):
        def emit(self, record):
            cluster.scale(1)

    logger = logging.getLogger("plateread.batch.cluster")
    logger.addHandler(handler := ScaleOnWarning())
    with LocalCluster(n_workers=0, processes=False, protocol="tcp", **OPTIONS) as cluster:
        (result,) = read_all(lambda photo: [], [IMAGE], 1, cluster.scheduler_address)
    logger.removeHandler(handler)
    assert result.size == (10, 10)
    assert "no workers" in caplog.text


def test_a_lost_scheduler_raises_our_error():
    with dask.config.set({"distributed.comm.timeouts.connect": "2s"}):
        with LocalCluster(n_workers=1, processes=False, protocol="tcp", **OPTIONS) as cluster:
            results = read_all(lambda photo: [], itertools.repeat(IMAGE), 1, cluster.scheduler_address)
            next(results)
        with pytest.raises(PlatereadError, match="lost the connection to the Dask scheduler"):
            list(results)
