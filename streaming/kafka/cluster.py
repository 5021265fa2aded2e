"""How to reach a Kafka cluster, and what rinkcast's topics are called on it."""

import asyncio
import logging
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.conn import collect_hosts, create_conn
from aiokafka.errors import KafkaError, SaslAuthenticationFailed, UnsupportedSaslMechanismError

from hockey.errors import RinkcastError
from streaming.kafka import patches
from streaming.kafka.tokens import CommandTokens, TokenError

REQUEST_TIMEOUT_MS = 15_000
DIAGNOSIS_SECONDS = 3
CLOSE_SECONDS = 0.25

# At DEBUG this logger prints whole requests, and a PLAIN login is one of them.
logging.getLogger("aiokafka.conn").addFilter(lambda record: record.levelno > logging.DEBUG)
patches.install()


class Unreachable(RinkcastError):
    """The cluster did not answer. Trying again may help."""


@dataclass(frozen=True)
class Cluster:
    brokers: str
    prefix: str | None = None
    partitions: int = 8  # of the topics that we create
    replication: int | None = None
    tls: bool = False
    tls_ca: Path | None = None
    tls_cert: Path | None = None
    sasl: str | None = None
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    oauth_command: str | None = field(default=None, repr=False)

    @cached_property
    def tokens(self) -> CommandTokens | None:
        return CommandTokens(self.oauth_command) if self.oauth_command else None

    def name(self, base: str, feed: str | None = None) -> str:
        """The full name of a topic or group, such as `rehearsal.rinkcast.plays.rink2`."""
        return ".".join(part for part in (self.prefix, "rinkcast", base, feed) if part)

    def ssl_context(self) -> ssl.SSLContext | None:
        if not self.tls:
            return None
        try:
            context = ssl.create_default_context(cafile=self.tls_ca)
            if self.tls_cert:
                context.load_cert_chain(self.tls_cert, password="")  # never prompt for one
        except OSError as error:
            raise RinkcastError(f"cannot load --tls-ca or --tls-cert: {error}") from error
        return context

    def client_options(self) -> dict[str, Any]:
        """The keyword arguments that connect any aiokafka client."""
        transport = "SSL" if self.tls else "PLAINTEXT"
        return {
            "bootstrap_servers": self.brokers,
            "client_id": "rinkcast",
            "request_timeout_ms": REQUEST_TIMEOUT_MS,
            "security_protocol": f"SASL_{transport}" if self.sasl else transport,
            "ssl_context": self.ssl_context(),
            "sasl_mechanism": self.sasl or "PLAIN",
            "sasl_plain_username": self.username,
            "sasl_plain_password": self.password,
            "sasl_oauth_token_provider": self.tokens,
        }

    @asynccontextmanager
    async def connect[Client: (AIOKafkaConsumer, AIOKafkaProducer, AIOKafkaAdminClient)](
        self, kind: type[Client], **options: Any
    ) -> AsyncIterator[Client]:
        """A started client. Kafka's errors inside the block become one clear line."""
        if kind is AIOKafkaProducer:
            options = {"enable_idempotence": True} | options
        client = kind(**self.client_options() | options)
        try:
            try:
                await client.start()
            except (KafkaError, OSError, TimeoutError) as error:
                cause = await self._diagnose()
                raise Unreachable(f"cannot connect to Kafka at {self.brokers}: {cause}") from error
            yield client
            if isinstance(client, AIOKafkaProducer):
                await client.flush()
        except KafkaError as error:
            raise Unreachable(f"Kafka at {self.brokers} failed: {error}") from error
        finally:
            # Closing can hang: for ever on records that a dead broker will not take, and for 30 s
            # on a TLS goodbye that the broker leaves unanswered behind a fetch.
            closing = client.close() if isinstance(client, AIOKafkaAdminClient) else client.stop()
            await asyncio.wait([asyncio.ensure_future(closing)], timeout=CLOSE_SECONDS)

    async def _diagnose(self) -> str:
        """Connect once more, since aiokafka's clients only log why they could not."""
        options = self.client_options()
        host, port, _ = collect_hosts(options.pop("bootstrap_servers"))[0]
        try:
            async with asyncio.timeout(DIAGNOSIS_SECONDS):
                (await create_conn(host, port, **options)).close()
        except ssl.SSLCertVerificationError as error:
            return f"its certificate is not trusted ({error.verify_message}); check --tls-ca"
        except TokenError as error:
            return str(error)
        except SaslAuthenticationFailed:
            if self.tokens:
                return "it refused the token that --oauth-command printed"
            return f"it refused the user {self.username!r} or the password"
        except UnsupportedSaslMechanismError:
            return f"it does not offer --sasl {self.sasl}"
        except ConnectionRefusedError, socket.gaierror:
            return "check --brokers and that a broker runs there"
        except KafkaError, OSError:
            pass
        return "check --brokers, and whether it needs --tls, --tls-cert or --sasl"
