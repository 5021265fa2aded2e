"""When in doubt, a worker drops everything and recovers from Kafka.

It does so by replacing its own process, which keeps its id: no thread, socket or queued batch of
the failed attempt survives, and nothing that hangs can hold the restart up.
"""

import os
import sys
import threading
import time
from typing import NoReturn

import structlog

from hockey.errors import RinkcastError
from streaming.kafka.cluster import Unreachable
from streaming.worker import metrics
from streaming.worker.health import Health

log = structlog.get_logger()

MAX_FAILURES = 3  # in a row, with no progress between them
HISTORY = "_RINKCAST_RESTARTS"


class Supervisor:
    def __init__(self, health: Health) -> None:
        self._health = health
        self._failing = threading.Lock()
        self.stopping = False  # it was asked to stop, so it must not come back
        self.restarts, self._failures = map(int, os.environ.get(HISTORY, "0,0").split(","))
        metrics.RESTARTS.set(self.restarts)

    def watch(self) -> None:
        """Look for faults from a thread, which a hung engine or event loop does not stop."""

        def patrol() -> None:
            while not (fault := self._health.fault()):
                time.sleep(0.25)
            self.restart(fault)

        threading.Thread(target=patrol, name="watchdog", daemon=True).start()

    def fail(self, error: BaseException) -> NoReturn:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, RinkcastError) and not isinstance(error, Unreachable):
            self._failing.acquire()
            self._give_up(str(error))
        self.restart(f"{type(error).__name__}: {error}", error)

    def restart(self, cause: str, error: BaseException | None = None) -> NoReturn:
        self._failing.acquire()
        if self.stopping:
            self._give_up(f"the worker stopped without handing its games over: {cause}")
        failures = 1 if self._health.proven else self._failures + 1
        if failures >= MAX_FAILURES:
            self._give_up(f"the worker failed {failures} times without progress: {cause}")
        log.error("worker restarting", cause=cause, exc_info=error)
        environment = os.environ | {HISTORY: f"{self.restarts + 1},{failures}"}
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], environment)

    def _give_up(self, cause: str) -> NoReturn:
        print(f"Error: {cause}", file=sys.stderr, flush=True)
        os._exit(1)
