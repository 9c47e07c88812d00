"""The processes that `accelerate launch` started together. The first decides and writes; the rest help it."""

import atexit
import os
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import Any, TypeVar

from smm4h.base.errors import UserError

Result = TypeVar("Result")
# The others wait while the first process downloads, translates or writes.
PATIENCE = timedelta(days=7)


@dataclass
class World:
    """This process's place among those launched with it."""

    rank: int = 0
    size: int = 1
    group: Any = None
    # Whether the other processes are waiting for the first one's next message.
    listening: bool = True

    def gather(self, value: Result) -> list[Result]:
        """Give every process the values of all, in rank order."""
        if self.size == 1:
            return [value]
        import torch.distributed

        values: list[Any] = [None] * self.size
        torch.distributed.all_gather_object(values, value, group=self.group)
        return values

    def first(self, work: Callable[[], Result]) -> Result:
        """Do the work in the first process, and give every process its result or its exception."""
        if self.size == 1:
            return work()
        result: Any = None
        failure = None
        try:
            result = work() if self.rank == 0 else None
        except Exception as error:
            failure = error
        result, failure = self.gather((result, failure))[0]
        if failure:
            raise failure
        return result

    def together(self, work: Callable[..., Result], *arguments: Any) -> Result:
        """From within `lead`, have every process make the same call, and return the first's result."""
        self.gather((work, arguments))
        self.listening = False
        result = work(*arguments)
        self.listening = True
        return result

    def lead(self, work: Callable[[], Result]) -> Result:
        """Do the work in the first process while the others serve its `together` calls.

        All get its result, or its `UserError`. Any other exception ends its process, and the launcher then stops the
        rest: they may be inside a collective, where no message could reach them.
        """
        if self.rank == 0:
            try:
                return self.gather((None, work()))[0][1]
            except UserError as error:
                if self.listening:
                    self.gather((None, error))
                raise
        while True:
            message: Any = self.gather(None)[0]
            call, content = message
            if isinstance(content, UserError):
                raise content
            if call is None:
                return content
            call(*content)


def launched_processes() -> int:
    """Return how many processes were started together with this one, itself included."""
    return int(os.environ.get("WORLD_SIZE", "1"))


@cache
def world() -> World:
    """Join the launched processes' group, or return a world of one when this process was started alone."""
    launched = launched_processes()
    if launched == 1:
        return World()
    import torch.distributed
    from accelerate import PartialState
    from accelerate.utils import parse_flag_from_env

    state = PartialState(cpu=parse_flag_from_env("ACCELERATE_USE_CPU")) if "MASTER_ADDR" in os.environ else None
    if state is None or state.num_processes != launched:
        raise UserError(
            f"{launched} processes were launched together but are not in one group, so each would write the same "
            "files. With no GPU, launch one process, or set ACCELERATE_USE_CPU=true to join them over gloo."
        )
    joined = World(state.process_index, launched, torch.distributed.new_group(backend="gloo", timeout=PATIENCE))
    atexit.register(_leave, joined)
    return joined


def _leave(joined: World) -> None:
    """End the group's threads. One that frees a tensor while Python shuts down aborts the process."""
    import torch.distributed

    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group(joined.group)
    joined.group = None
