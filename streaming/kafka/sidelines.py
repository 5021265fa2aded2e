"""Work on a topic that a program can do without, such as one that it has no right to."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import NoReturn

import structlog
from aiokafka.errors import KafkaError, TopicAuthorizationFailedError

from hockey.errors import RinkcastError
from streaming.kafka.cluster import Unreachable

log = structlog.get_logger()

RETRY_SECONDS, REFUSED_SECONDS = 0.5, 10


async def keep_trying(
    trouble: str, work: Callable[[], Awaitable[object]], refused: Callable[[], object] = bool
) -> NoReturn:
    """Start `work` again whenever Kafka fails it. `refused` is told if that is no mere outage."""
    told = None
    while True:
        error: BaseException | None = None
        try:
            await work()
        except* (RinkcastError, KafkaError, TimeoutError) as errors:
            error = errors.exceptions[0]
        if error and (cause := str(error) or "Kafka is silent") != told:
            log.warning(trouble, cause=(told := cause))
        if lasting := error is not None and _is_refusal(error):
            refused()
        await asyncio.sleep(REFUSED_SECONDS if lasting else RETRY_SECONDS)


def _is_refusal(error: BaseException) -> bool:
    if isinstance(error.__cause__, TopicAuthorizationFailedError):
        return True
    return isinstance(error, RinkcastError) and not isinstance(error, Unreachable)
