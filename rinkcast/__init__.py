"""Live hockey analytics. docs/python.md describes what is here.

Each name is imported when it is first used, so that `import rinkcast` and `--help` stay quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hockey.errors import RinkcastError

if TYPE_CHECKING:
    from rinkcast.api.live import Update, subscribe
    from rinkcast.api.players import profiles, similar
    from rinkcast.api.plays import score
    from rinkcast.api.seasons import goalies, skaters, teams

__all__ = [
    "RinkcastError",
    "Update",
    "goalies",
    "profiles",
    "score",
    "similar",
    "skaters",
    "subscribe",
    "teams",
]
_MODULES = {
    "plays": ("score",),
    "seasons": ("skaters", "goalies", "teams"),
    "players": ("profiles", "similar"),
    "live": ("subscribe", "Update"),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"rinkcast.api.{module}"), name)
    raise AttributeError(f"module 'rinkcast' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
