import io
import json
import shutil
import subprocess
import sys
from hashlib import sha256

import numpy as np
import pytest

from engines.bundle import FILES, MANIFEST, SAMPLE, SHIPPED, Bundle
from engines.model import Model
from hockey.errors import RinkcastError


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(SHIPPED, tmp_path / "bundle")


def edit_manifest(bundle, change):
    manifest = json.loads((bundle / MANIFEST).read_text())
    change(manifest)
    (bundle / MANIFEST).write_text(json.dumps(manifest))


def test_the_shipped_bundle_is_small_and_of_real_games():
    assert sum(file.stat().st_size for file in SHIPPED.iterdir()) < 10e6
    training = Bundle.open().manifest.training
    assert training.games > 5000 and not training.simulated


@pytest.mark.parametrize("name", [MANIFEST, *FILES])
def test_a_cut_or_missing_file_is_named(copy, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:-20])
    with pytest.raises(RinkcastError, match=f"{name}.*damaged"):
        Model.load(copy)
    (copy / name).unlink()
    with pytest.raises(RinkcastError, match=name):
        Model.load(copy)


def test_another_format_is_refused(copy):
    edit_manifest(copy, lambda manifest: manifest.update(format=99, sizes=None))
    with pytest.raises(RinkcastError, match="format 99"):
        Model.load(copy)


@pytest.mark.parametrize("engine", ["onnx", "torch"])
def test_an_engine_that_misses_the_sample_is_not_used(copy, engine):
    sample, file = Bundle.open(copy).sample, io.BytesIO()
    sample["outputs"][-1, 0, -2] += 2e-4
    np.savez(file, **sample)
    (copy / SAMPLE).write_bytes(file.getvalue())
    edit_manifest(copy, lambda m: m["sha256"].update({SAMPLE: sha256(file.getvalue()).hexdigest()}))
    assert Bundle.open(copy).id != Bundle.open().id
    with pytest.raises(RinkcastError, match="does not reproduce the sample"):
        Model.load(copy, engine)


def test_similar_players_are_others_of_his_position_nearest_first():
    bundle = Bundle.open()
    player = max((p for p in bundle.players if p.position == "D"), key=lambda p: p.games)
    peers, cosines, _ = zip(*bundle.similar(player.id, 5), strict=True)
    assert len(peers) == 5 and player not in peers and {p.position for p in peers} == {"D"}
    assert list(cosines) == sorted(cosines, reverse=True)
    with pytest.raises(RinkcastError, match="no profile"):
        bundle.similar("nobody", 5)


def test_the_cpu_engine_needs_no_torch():
    code = "import sys; sys.modules['torch'] = None; from engines.model import Model; Model.load()"
    subprocess.run([sys.executable, "-c", code], check=True)
