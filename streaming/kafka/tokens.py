"""Tokens for OAUTHBEARER, from a command of the user's: each cloud has its own way to get one."""

import asyncio
import shlex
import subprocess
import threading
import time

from aiokafka.abc import AbstractTokenProvider

from hockey.errors import RinkcastError

REUSE_SECONDS = 30  # a worker opens a dozen connections at once
COMMAND_SECONDS = 10


class TokenError(RinkcastError, OSError):
    """To aiokafka it is a failure to connect, which is tried again."""


class CommandTokens(AbstractTokenProvider):
    def __init__(self, command: str) -> None:
        self._command = command
        self._lock = threading.Lock()  # Faust's consumer has a thread of its own
        self._token, self._until = "", 0.0

    async def token(self) -> str:
        return await asyncio.to_thread(self.fetch)

    def fetch(self) -> str:
        """What the command prints is a secret, so no error repeats it."""
        with self._lock:
            if time.monotonic() >= self._until:
                try:
                    done = subprocess.run(
                        shlex.split(self._command) or [""],
                        stdin=subprocess.DEVNULL,
                        capture_output=True,
                        text=True,
                        timeout=COMMAND_SECONDS,
                    )
                except subprocess.TimeoutExpired:
                    raise TokenError(f"--oauth-command took over {COMMAND_SECONDS} s") from None
                except (OSError, ValueError) as error:
                    raise TokenError(f"--oauth-command cannot be run: {error}") from error
                if done.returncode or len(done.stdout.split()) != 1:
                    raise TokenError(
                        f"--oauth-command must print one token; it ended with {done.returncode}"
                    )
                self._token, self._until = done.stdout.strip(), time.monotonic() + REUSE_SECONDS
            return self._token
