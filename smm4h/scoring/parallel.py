"""Where chunks of posts are scored: here, in the launched processes, or on Ray.

A chunk always goes whole to one worker, so that its answers do not depend on the number of workers.
"""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from functools import partial
from itertools import islice
from pathlib import Path

from smm4h.base.cluster import ray_workers
from smm4h.base.errors import UserError
from smm4h.base.processes import world
from smm4h.scoring.loading import Classifier, load_once
from smm4h.scoring.scorers import Scored

Work = Callable[[Classifier, list[str]], Scored]
Call = Callable[[list[str]], Scored]


def score_chunks(
    folder: Path, version: str, ray: str | None, chunks: Iterator[list[str]], work: Work = Classifier.score
) -> Iterator[Scored]:
    """Yield each chunk's answers in order. `version` changes with the model's files. Call it within `World.lead`."""
    call = partial(_work_on, work, folder, version)
    if ray:
        return _on_ray(call, ray, chunks)
    return _on_ranks(call, chunks) if world().size > 1 else map(partial(work, Classifier(folder)), chunks)


def _on_ray(call: Call, address: str, chunks: Iterator[list[str]]) -> Iterator[Scored]:
    with ray_workers(address) as workers:
        pending: deque[Future[Scored]] = deque()
        for chunk in chunks:
            pending.append(workers.submit(call, chunk))
            # Two chunks a worker keep each busy without reading far ahead.
            if len(pending) > 2 * workers.count:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def _on_ranks(call: Call, chunks: Iterator[list[str]]) -> Iterator[Scored]:
    while group := list(islice(chunks, world().size)):
        for answer in world().together(_score_own_chunk, call, group)[: len(group)]:
            if isinstance(answer, UserError):
                raise answer
            yield answer


def _score_own_chunk(call: Call, group: list[list[str]]) -> list[Scored | UserError]:
    rank = world().rank
    answer: Scored | UserError
    try:
        answer = call(group[rank] if rank < len(group) else [])
    except UserError as error:
        answer = error
    return world().gather(answer)


def _work_on(work: Work, folder: Path, version: str, texts: list[str]) -> Scored:
    return work(load_once(folder, version), texts)
