from types import SimpleNamespace

import pytest
import torch

from engines.bundle import Bundle
from engines.runtimes import plans
from engines.runtimes import tensorrt as tensorrt_engine
from tests.engines.runtimes import fake_tensorrt


@pytest.fixture(scope="session")
def built_plan(tmp_path_factory):
    """A real TensorRT plan of the shipped bundle."""
    pytest.importorskip("tensorrt" if torch.cuda.is_available() else plans.RTX)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RINKCAST_PLAN_DIR", str(tmp_path_factory.mktemp("plans")))
        return plans.build(Bundle.open())


@pytest.fixture
def plan(built_plan, tmp_path, monkeypatch):
    """A copy of it, where the engine will look."""
    monkeypatch.setenv("RINKCAST_PLAN_DIR", str(tmp_path))
    (tmp_path / built_plan.name).write_bytes(built_plan.read_bytes())
    return tmp_path / built_plan.name


@pytest.fixture
def double(plan, monkeypatch):
    """Puts the test double in the place of TensorRT's runtime, and gives its journal."""
    journal, trt = SimpleNamespace(plans=[], failing=False), plans.library()
    monkeypatch.setattr(trt, "Runtime", fake_tensorrt.runtime(trt, Bundle.open(), journal))
    monkeypatch.setattr(tensorrt_engine, "gpu", lambda rtx: torch.device("cpu"))
    return journal
