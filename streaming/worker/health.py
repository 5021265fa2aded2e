"""Whether a worker is alive and ready, and the endpoints that say so."""

import time

import structlog
from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from streaming.worker import metrics
from streaming.worker.lease import Lease, LeaseLapsed

log = structlog.get_logger()

UNREADY_SECONDS = 5.0  # without progress, while scoring
STALL_SECONDS = 30.0
REBALANCE_SECONDS = 90.0  # a group waits 60 s for a member that hangs


class Health:
    def __init__(self, lease: Lease) -> None:
        self._lease = lease
        self._progress = time.monotonic()
        self._serving = False
        self.holding = False  # it has games that it may publish for
        self.proven = False  # it has made real progress since it started
        metrics.READY.set_function(lambda: self.unready() is None)

    def working(self, advanced: bool) -> None:
        self._progress = time.monotonic()
        self.proven |= advanced

    def serving(self, partitions: int) -> None:
        if not self._serving:
            self._serving = True
            self.working(advanced=False)
            log.info("worker ready", partitions=partitions)

    def rebalancing(self) -> None:
        self._serving = self.holding = False
        self.working(advanced=False)
        metrics.LAG.clear()
        metrics.GAMES.clear()
        metrics.GAME_HEALTH.partitions = []

    def fault(self) -> str | None:
        """Why the worker must drop everything and recover from Kafka."""
        if self.holding and not self._lease.held:
            return str(LeaseLapsed())
        limit = STALL_SECONDS if self._serving else REBALANCE_SECONDS
        if time.monotonic() - self._progress > limit:
            return f"no progress for {limit:.0f} s"
        return None

    def unready(self) -> str | None:
        if not self._serving:
            return "joining the group and recovering games"
        if time.monotonic() - self._progress > UNREADY_SECONDS:
            return f"no progress for {UNREADY_SECONDS:.0f} s"
        return self.fault()


def _verdict(trouble: str | None) -> web.Response:
    return web.Response(status=503 if trouble else 200, text=f"{trouble or 'ok'}\n")


def endpoints(health: Health) -> web.Application:
    """Serve them on the agent's own loop, so that a worker which hangs stops answering."""

    async def alive(request: web.Request) -> web.Response:
        return _verdict(health.fault())

    async def ready(request: web.Request) -> web.Response:
        return _verdict(health.unready())

    async def measured(request: web.Request) -> web.Response:
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    app = web.Application()
    app.add_routes(
        [web.get("/healthz", alive), web.get("/readyz", ready), web.get("/metrics", measured)]
    )
    return app
