"""Keeping shards where they are.

Left alone, the scheduler evens out work by copying a task's inputs to an idle worker. For a shard
that would mean a second copy of its rows, and a second index, on a worker with no room for them.
"""

from typing import Any
from uuid import uuid4

from distributed import SchedulerPlugin

_PREFIX = "tonari_shard-"


def shard_key() -> str:
    """A new key for a task whose result is one shard's rows."""
    return _PREFIX + uuid4().hex


def _is_shard(key: Any) -> bool:
    return isinstance(key, str) and key.startswith(_PREFIX)


class Anchor(SchedulerPlugin):
    """Runs each task that reads a shard on a worker that holds it, and touches no other task.

    The restriction is strict only while the task is assigned, which stops it being stolen. At other
    times it is a preference, so no task can wait for a worker that has gone.
    """

    name, idempotent = "tonari-anchor", True

    async def start(self, scheduler: Any) -> None:
        self.tasks = scheduler.tasks

    def transition(self, key: Any, start: str, finish: str, *args: Any, **kwargs: Any) -> None:
        task = self.tasks[key]
        if finish in ("waiting", "processing"):
            self._anchor(task)
        elif finish == "memory" and _is_shard(key):
            for reader in task.dependents:
                self._anchor(reader)

    def _anchor(self, task: Any) -> None:
        for source in task.dependencies:
            if _is_shard(source.key):
                task.worker_restrictions = {w.address for w in source.who_has or ()} or None
                task.loose_restrictions = task.state != "processing"
