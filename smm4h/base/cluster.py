"""Running functions on Ray workers: one per GPU, or with no GPU one per core."""

import logging
import os
import socket
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch
from urllib.parse import urlsplit

from smm4h.base.errors import UserError

RETRIES = 2
_THREAD_LIMITS = ["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"]
_SECONDS_TO_ANSWER = 5
_QUIET = {"logging_level": logging.ERROR, "log_to_driver": False}


class WorkerLost(UserError):
    """Every worker that tried a task died. Other tasks go on."""


class _Worker:
    """A process that keeps its GPU. Ray would reuse a task's process on another GPU, where CUDA stays on the first."""

    def __init__(self, directory: str | None) -> None:
        if directory:
            os.chdir(directory)

    def call(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        return function(*arguments)


class _Call(NamedTuple):
    future: Future[Any]
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    retries: int = RETRIES


def _resources() -> tuple[list[dict[str, float]], int]:
    """Return each node's resources, and the GPUs that are to be used."""
    import ray

    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    left_alone = os.environ.get("ACCELERATE_USE_CPU", "").lower() in ("1", "true", "yes")
    return nodes, 0 if left_alone else sum(int(node.get("GPU", 0)) for node in nodes)


class Workers:
    """The workers of a Ray cluster. `count` is how many tasks can run at once."""

    def __init__(self, directory: str | None) -> None:
        import ray

        nodes, gpus = _resources()
        self.count = gpus or sum(int(node.get("CPU", 0)) for node in nodes)
        if not self.count:
            raise UserError("The Ray cluster has no CPU or GPU to offer. Start a worker node, then try again.")
        threads = min(max(1, int(x.get("CPU", 0) // x["GPU"])) for x in nodes if x.get("GPU")) if gpus else 1
        variables = dict.fromkeys(_THREAD_LIMITS, str(threads)) | ({} if gpus else {"ACCELERATE_USE_CPU": "true"})
        needs = {"num_gpus": int(bool(gpus)), "num_cpus": int(not gpus), "runtime_env": {"env_vars": variables}}
        self._new = partial(ray.remote(**needs)(_Worker).remote, directory)
        self._idle: deque[Any] = deque()
        self._waiting: deque[_Call] = deque()
        # Why workers could not start.
        self._failures: list[BaseException] = []
        self._lock, self._open = threading.RLock(), True
        for _ in range(self.count):
            self._add_worker()

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """Start `function(*arguments)`. The future raises what the function raised, or `WorkerLost`."""
        future: Future[Any] = Future()
        future.set_running_or_notify_cancel()
        self._waiting.append(_Call(future, function, arguments))
        self._dispatch()
        return future

    def close(self) -> None:
        """Start nothing more."""
        with self._lock:
            self._open = False

    def _add_worker(self) -> None:
        """Ask for a worker. It gets no task until it has started, which on a busy cluster may be never."""
        self._send(self._new(), _Call(Future(), int, (), retries=-1))

    def _dispatch(self) -> None:
        with self._lock:
            while self._open and self._idle and self._waiting:
                self._send(self._idle.popleft(), self._waiting.popleft())
            while len(self._failures) >= self.count and self._waiting:
                self._waiting.popleft().future.set_exception(UserError(f"No Ray worker started: {self._failures[0]}"))

    def _send(self, worker: Any, call: _Call) -> None:
        answer = worker.call.remote(call.function, call.arguments).future()
        # Ray's own thread must not wait for a lock, or call Ray.
        answer.add_done_callback(lambda _: threading.Thread(target=self._settle, args=(worker, call, answer)).start())

    def _settle(self, worker: Any, call: _Call, answer: Future[Any]) -> None:
        """Pass on a task's outcome, without the wrapper in which Ray puts a traceback into an error's message."""
        from ray import exceptions

        error = answer.exception()
        with self._lock:
            if not self._open:
                return
            if isinstance(error, exceptions.RayTaskError) or error is None:
                self._idle.append(worker)
            elif call.retries >= 0:
                self._add_worker()
            else:
                self._failures.append(error)
            if error is None:
                call.future.set_result(answer.result())
            elif isinstance(error, exceptions.RayTaskError):
                error.cause.add_note(str(error))
                call.future.set_exception(error.cause)
            elif call.retries > 0:
                # Only a death is retried. An exception would happen again.
                self._waiting.appendleft(call._replace(retries=call.retries - 1))
            else:
                call.future.set_exception(_lost(error))
            self._dispatch()


def _lost(error: BaseException) -> WorkerLost:
    advice = "Check the machines' memory, or use a smaller model or batch."
    return WorkerLost(f"The Ray workers that tried a task died ({type(error).__name__}). {advice}")


@contextmanager
def ray_workers(address: str) -> Iterator[Workers]:
    """Start Ray on this machine ("local"), or join the cluster at an address, for the length of the block."""
    with _connected(address), closing(Workers(str(Path.cwd()) if address == "local" else None)) as workers:
        yield workers


def cluster_has_gpus(address: str) -> bool:
    """Whether any of a cluster's nodes has a GPU. Its head, where the command runs, often has none."""
    with _connected(address):
        return bool(_resources()[1])


@contextmanager
def _connected(address: str) -> Iterator[None]:
    try:
        import ray
    except ImportError as error:
        raise UserError("--ray needs Ray. Install the extra smm4h[ray]: in a clone, pip install '.[ray]'") from error
    if ray.is_initialized():
        raise UserError("This process is already connected to Ray. Call ray.shutdown() first.")
    local = address == "local"
    with _kept_to_loopback() if local else nullcontext():
        try:
            if local:
                # On finding a TPU, Ray would ask metadata.google.internal about it. GPUs are found without the network.
                ray.init("local", include_dashboard=False, resources={"TPU": 0}, **_QUIET)
            else:
                _join(address)
            yield
        finally:
            ray.shutdown()


@contextmanager
def _kept_to_loopback() -> Iterator[None]:
    """Keep a Ray started here from listening or calling beyond this machine. Read from the source of Ray 2.61."""
    from ray._private import node, ray_constants

    settings = {
        # To learn its own address Ray connects a socket to 8.8.8.8 or 2001:4860:4860::8888, and then listens on that
        # address, even when told to use 127.0.0.1. Despite its name, this switch keeps it to loopback on Linux too.
        ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0",
        # Reports go to usage-stats.ray.io.
        "RAY_USAGE_STATS_ENABLED": "0",
        # The node's agent would poll this address for TPU metrics.
        "TPU_DEVICE_PLUGIN_ADDR": "",
    }
    with (
        patch.dict(os.environ, settings),
        # This process read the switch when it imported Ray.
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        # Under `uv run`, Ray would copy the working directory and have uv build each worker an environment there.
        patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
        # With the dashboard and usage reports both off, Ray still starts its API server, which asks 169.254.169.254
        # and metadata.google.internal which cloud this is. No setting stops that, and tasks do not need the server.
        # If a later Ray renames the method, this fails before anything has started.
        patch.object(node.Node, "start_api_server"),
    ):
        yield


def _join(address: str) -> None:
    import ray

    try:
        if address != "auto":
            _knock(address)
        ray.init(address, **_QUIET)
    except UserError:
        raise
    except (OSError, ValueError, RuntimeError, ImportError) as error:
        raise UserError(
            f"No Ray cluster answers at {address} ({error}). "
            "Use the address that `ray start --head` printed, or --ray local for this machine alone."
        ) from error


def _knock(address: str) -> None:
    """Fail within seconds on a wrong address, such as the dashboard's. Ray itself would keep trying for minutes."""
    head = urlsplit(address if "://" in address else f"//{address}")
    if not (head.hostname and head.port):
        raise UserError(f"--ray takes local, auto or HOST:PORT, not {address!r}.")
    with socket.create_connection((head.hostname, head.port), _SECONDS_TO_ANSWER) as connection:
        if os.environ.get("RAY_USE_TLS", "0").lower() in ("1", "true"):
            return
        # Ray speaks gRPC, so it answers HTTP/2's greeting with a settings frame, whose type is 4.
        connection.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
        if connection.recv(9)[3:4] != b"\x04":
            raise ConnectionError("another kind of server has that port")
