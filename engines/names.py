"""Finding one of a model's players by what somebody typed."""

import difflib
import re
import unicodedata
from collections.abc import Sequence

from engines.players import KnownPlayer
from hockey.errors import RinkcastError
from hockey.game import NHL

MOST_LISTED = 8
# Letters whose marks Unicode does not take apart.
PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "æ": "ae"})


def _words(name: str) -> list[str]:
    """Without case, accents or punctuation: `T.J. O’Stützle-Roy` is tj, ostutzle and roy."""
    letters = unicodedata.normalize("NFKD", name.casefold().translate(PLAIN))
    return re.sub(r"[^\w\s]", "", letters.replace("-", " ")).split()


def find_player(players: Sequence[KnownPlayer], name: str) -> KnownPlayer:
    """By id, by whole name, or by some of a name's words."""
    words = _words(name)
    names = {player: _words(player.name) for player in players}
    found = (
        [player for player in players if player.id == name]
        or [player for player in players if "".join(names[player]) == "".join(words)]
        or [player for player in players if words and set(words) <= set(names[player])]
    )
    if len(found) == 1:
        return found[0]
    if found:
        found.sort(key=lambda player: -player.games)
        choices = "; ".join(f"{describe(player)} is {player.id}" for player in found[:MOST_LISTED])
        raise RinkcastError(f"{len(found)} players are called {name}; give an id: {choices}")
    # Someone who typed one word meant a surname.
    typed = {p: " ".join(each[-1:] if len(words) == 1 else each) for p, each in names.items()}
    near = difflib.get_close_matches(" ".join(words), set(typed.values()), cutoff=0.7)
    meant = [player.name for spelling in near for player in players if typed[player] == spelling]
    hint = f"; did you mean {' or '.join(meant[:MOST_LISTED])}?" if meant else ""
    raise RinkcastError(f"the model knows no player called {name}{hint}")


def describe(player: KnownPlayer) -> str:
    league = player.league.upper() if player.league != NHL else None
    about = filter(None, (player.position, player.team_abbrev, league))
    return f"{player.name} ({', '.join(about)})"
