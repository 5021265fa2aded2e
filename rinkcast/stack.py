"""A broker and the services around it on this machine, as children of one command."""

import os
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

import structlog

from hockey.errors import RinkcastError
from rinkcast.console import RINKCAST, TRAINER
from streaming.kafka.broker import run_broker
from streaming.kafka.cluster import Cluster
from streaming.kafka.processes import child

log = structlog.get_logger()

RESTART_SECONDS = 2

Settings = dict[str, object]  # a command's options by name; None leaves one out


class Service(ExitStack):
    def __init__(self, name: str, settings: Settings, folder: Path) -> None:
        super().__init__()
        self.name, self._log = name, folder / f"{name}.log"
        # Settings meant for a real cluster must not steer these numbers into it. Ours go the same
        # way, and not on the command line, which would show the tokens.
        self._environment = {k: v for k, v in os.environ.items() if not k.startswith("RINKCAST_")}
        self._environment |= {
            f"RINKCAST_{k.upper()}": str(v) for k, v in settings.items() if v is not None
        }

    def start(self) -> None:
        self.close()
        command = [*(TRAINER if self.name == "update" else RINKCAST), self.name]
        output = self.enter_context(self._log.open("ab"))
        self._from, self._started = output.tell(), time.monotonic()
        self._process = self.enter_context(
            child(command, stdout=output, stderr=output, env=self._environment)
        )

    @property
    def said(self) -> str:
        return self._log.read_bytes()[self._from :].decode(errors="replace")

    @property
    def ready(self) -> bool:
        return self.name == "update" or f"{self.name} ready" in self.said

    def check(self, restart: bool) -> None:
        if self._process.poll() is None:
            return
        cause = self.said.strip()[-500:]
        if not restart:
            raise RinkcastError(f"the {self.name} stopped: {cause}")
        if time.monotonic() - self._started > RESTART_SECONDS:
            log.error(f"the {self.name} stopped, and is started again", cause=cause)
            self.start()


class Stack:
    def __init__(self, cluster: Cluster, kafka: subprocess.Popen[bytes], services: list[Service]):
        self.cluster, self._kafka, self._services = cluster, kafka, services

    def check(self, restart: bool = False) -> None:
        """Raises if anything has died that is not to be started again."""
        if self._kafka.poll() is not None:
            raise RinkcastError("the broker stopped")
        for service in self._services:
            service.check(restart)


@contextmanager
def run_stack(
    folder: Path, port: int, partitions: int, commands: Mapping[str, Settings]
) -> Iterator[Stack]:
    """Once all are ready. The topics and each one's log are in `folder`."""
    with ExitStack() as running:
        cluster = Cluster(f"127.0.0.1:{port}", partitions=partitions)
        kafka = running.enter_context(run_broker(port, folder))
        shared = {"brokers": cluster.brokers, "partitions": partitions}
        services = [Service(name, settings | shared, folder) for name, settings in commands.items()]
        for service in services:
            running.enter_context(service).start()
        stack = Stack(cluster, kafka, services)
        while not all(service.ready for service in services):
            stack.check()
            time.sleep(0.1)
        yield stack
