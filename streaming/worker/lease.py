"""A worker writes only while its group counts it in. This uses aiokafka's private names."""

import math
import time
from typing import Any

import aiokafka
from aiokafka.errors import IllegalGenerationError, RebalanceInProgressError, UnknownMemberIdError
from aiokafka.protocol.group import HeartbeatRequest, LeaveGroupRequest, SyncGroupRequest

SESSION_SECONDS = 6.0  # the least that brokers allow by default
LEASE_SECONDS = SESSION_SECONDS - 0.5  # the rest is for a request to reach the broker
_EXPELLED = (IllegalGenerationError.errno, UnknownMemberIdError.errno)


class LeaseLapsed(Exception):
    def __init__(self) -> None:
        super().__init__("the group no longer counts this worker in")


class Lease:
    """Whether the group still counts this worker in. If not, another may own its games."""

    def __init__(self) -> None:
        self._heard = -math.inf

    @property
    def held(self) -> bool:
        return time.monotonic() - self._heard < LEASE_SECONDS

    def watch(self, consumer: aiokafka.AIOKafkaConsumer) -> None:
        """Renew the lease, from when it was sent, with each request that the group accepts."""
        send = consumer._client.send

        async def send_and_renew(node: int, request: Any, **options: Any) -> Any:
            sent = time.monotonic()
            if isinstance(request, LeaveGroupRequest):
                self._heard = -math.inf
            response = await send(node, request, **options)
            if isinstance(request, HeartbeatRequest | SyncGroupRequest):
                if response.error_code in (0, RebalanceInProgressError.errno):
                    self._heard = sent
                elif response.error_code in _EXPELLED:
                    self._heard = -math.inf
            return response

        consumer._client.send = send_and_renew

    def guard(self, producer: aiokafka.AIOKafkaProducer) -> None:
        """Check just before the socket, which also stops batches queued before a freeze."""
        send = producer.client.send

        async def send_if_held(node: int, request: Any, **options: Any) -> Any:
            if request.API_KEY == 0 and not self.held:  # a produce request
                raise LeaseLapsed
            return await send(node, request, **options)

        producer.client.send = send_if_held
