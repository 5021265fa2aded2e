"""Variants of the shipped bundle, with sound checksums."""

import json
from hashlib import sha256
from pathlib import Path

from engines.bundle import MANIFEST, VOCABULARY, Bundle


def altered(name, change):
    files = dict(Bundle.open().files)
    files[name] = change(files[name])
    manifest = json.loads(files[MANIFEST])
    manifest["sha256"][name] = sha256(files[name]).hexdigest()
    return Bundle(Path("altered"), files | {MANIFEST: json.dumps(manifest).encode()})


def passing_over(action, name="other"):
    """It does not know this action, so its records differ."""
    return altered(
        VOCABULARY, lambda text: text.replace(f'"{action}"'.encode(), f'"{name}"'.encode())
    )
