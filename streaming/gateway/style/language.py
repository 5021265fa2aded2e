"""The words that go on air, in one language and with a station's own changes."""

import re
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parent / "languages"
LANGUAGES = sorted(path.stem for path in FOLDER.glob("*.toml"))
OPEN_ENDED = ("shot_type", "habit", "place")  # any word of a feed or a model can be translated
SLOT = re.compile(r"\{([^{}]*)\}")

Phrases = Mapping[str, Mapping[str, str]]  # by section


def _flat(phrases: Phrases) -> dict[str, str]:
    return {f"{part}.{key}": text for part, some in phrases.items() for key, text in some.items()}


@cache
def _shipped(code: str) -> dict[str, str]:
    return _flat(tomllib.loads((FOLDER / f"{code}.toml").read_text(encoding="utf-8")))


class Language:
    def __init__(self, code: str = "en", changes: Phrases | None = None) -> None:
        """Raises ValueError at a change that no graphic would use, or could not fill in."""
        usual, own = _shipped(code), _flat(changes or {})
        for key, text in own.items():
            if key not in usual and key.partition(".")[0] not in OPEN_ENDED:
                hint = "".join(f"; is it `{one}`?" for one in get_close_matches(key, usual, 1))
                raise ValueError(f"`words.{key}` is no phrase{hint}")
            slots = SLOT.findall(usual.get(key, ""))
            for slot in set(SLOT.findall(text)) - set(slots):
                has = ", ".join(f"{{{one}}}" for one in dict.fromkeys(slots)) or "nothing"
                raise ValueError(f"`words.{key}` has {{{slot}}}, but is filled in with {has}")
        self.code, self.phrases = code, usual | own

    def say(self, key: str, /, **values: object) -> str:
        return SLOT.sub(lambda slot: str(values[slot[1]]), self.phrases[key])

    def translate(self, section: str, word: str) -> str:
        return self.phrases.get(f"{section}.{word}", word)

    def figure(self, text: str) -> str:
        """From a number as English has it."""
        decimal, percent = self.phrases["figure.decimal"], self.phrases["figure.percent"]
        return text.replace(".", decimal).replace("%", percent)

    def period(self, name: str) -> str:
        if name.endswith("OT") and name != "OT":
            return self.say("period.later_OT", count=name.removesuffix("OT"))
        return self.translate("period", name)


ENGLISH = Language()
