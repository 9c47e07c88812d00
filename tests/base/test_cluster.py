"""Workers on a real local Ray, started once for the whole file."""

import ipaddress
import os
import signal
import socket
import sys
import threading
import time
from concurrent.futures import wait
from contextlib import nullcontext
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import psutil
import pytest

from smm4h.base import cluster
from smm4h.base.cluster import RETRIES, WorkerLost, ray_workers
from smm4h.base.errors import UserError
from smm4h.runs.request import Request


def test_a_missing_ray_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(UserError, match=r"smm4h\[ray\]"), ray_workers("local"):
        pass


def test_an_address_that_does_not_answer_is_named():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(UserError, match=f"No Ray cluster answers at {address}"), ray_workers(address):
            pass


def test_a_web_server_is_not_taken_for_ray():
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with pytest.raises(UserError, match="No Ray cluster answers"), ray_workers(f"127.0.0.1:{server.server_port}"):
            pass


@pytest.mark.parametrize("address", ["", "locl", ":6379", "127.0.0.1:port"])
def test_a_malformed_address_is_refused(address):
    with pytest.raises(UserError, match="local"), ray_workers(address):
        pass


class TestLocal:
    @pytest.fixture(scope="class")
    @staticmethod
    def workers(tmp_path_factory):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("CUDA_VISIBLE_DEVICES", "")
            patch.setenv("OMP_NUM_THREADS", "7")
            patch.chdir(tmp_path_factory.mktemp("directory"))
            with ray_workers("local") as started:
                yield started

    def test_workers_are_reused(self, workers):
        futures = [workers.submit(os.getpid) for _ in range(4 * workers.count)]
        assert not wait(futures).not_done
        assert len({future.result() for future in futures}) <= workers.count

    def test_a_worker_has_one_thread_and_the_callers_directory(self, workers):
        assert workers.submit(os.getenv, "OMP_NUM_THREADS").result() == "1"
        assert workers.submit(Path.cwd).result() == Path.cwd()

    @pytest.mark.parametrize("kind", [UserError, ZeroDivisionError])
    def test_an_error_arrives_as_raised_and_is_not_retried(self, workers, tmp_path, kind):
        def fail():
            (tmp_path / str(time.monotonic_ns())).touch()
            raise kind("Say what to do.")

        error = workers.submit(fail).exception()
        assert (type(error), str(error)) == (kind, "Say what to do.")
        assert len(list(tmp_path.iterdir())) == 1

    def test_a_killed_worker_costs_only_its_current_task(self, workers, tmp_path):
        def work(number):
            with (tmp_path / str(number)).open("a") as attempts:
                first = attempts.tell() == 0
                attempts.write("x")
            if number == 2 and first:
                os.kill(os.getpid(), signal.SIGKILL)
            time.sleep(0.1)
            return number

        assert [future.result() for future in [workers.submit(work, number) for number in range(5)]] == [0, 1, 2, 3, 4]
        assert [len((tmp_path / str(number)).read_text()) for number in range(5)] == [1, 1, 2, 1, 1]

    def test_a_task_that_kills_every_worker_fails_alone(self, workers, tmp_path):
        def die():
            (tmp_path / str(os.getpid())).touch()
            os.kill(os.getpid(), signal.SIGKILL)

        assert isinstance(workers.submit(die).exception(), WorkerLost)
        assert len(list(tmp_path.iterdir())) == 1 + RETRIES
        assert workers.submit(abs, -3).result() == 3

    def test_ray_stays_on_loopback_without_the_server_that_probes_for_a_cloud(self, workers):
        ends, commands = [], []
        for process in psutil.Process().children(recursive=True):
            try:
                commands += process.cmdline()
                ends += [end.ip for link in process.net_connections() for end in (link.laddr, link.raddr) if end]
            except psutil.NoSuchProcess:
                continue
        assert ends
        assert all(ipaddress.ip_address(end.removeprefix("::ffff:")).is_loopback for end in ends)
        assert not any(part.endswith("dashboard.py") for part in commands)
        assert workers.submit(os.getenv, "RAY_USAGE_STATS_ENABLED").result() == "0"

    def test_a_second_ray_is_refused_and_leaves_the_first_running(self, workers):
        with pytest.raises(UserError, match="already connected"), ray_workers("local"):
            pass
        assert workers.submit(abs, -3).result() == 3


def test_each_worker_keeps_one_gpu_and_the_cluster_chooses_the_preset(monkeypatch):
    import ray

    def place():
        time.sleep(0.05)
        return os.getpid(), os.environ["CUDA_VISIBLE_DEVICES"]

    for name in "CUDA_VISIBLE_DEVICES", "ACCELERATE_USE_CPU":
        monkeypatch.delenv(name, raising=False)
    # Ray hands out GPUs by number, and does not look whether they are there.
    monkeypatch.setattr(ray, "init", partial(ray.init, num_gpus=2))
    with ray_workers("local") as workers:
        places = {future.result() for future in [workers.submit(place) for _ in range(40)]}
        monkeypatch.setattr(cluster, "_connected", lambda _: nullcontext())
        assert Request.checked("task5", None, "data", None, {}, "head:6379").preset == "gpu"
    assert len(places) == len({gpu for _, gpu in places}) == len({process for process, _ in places})
