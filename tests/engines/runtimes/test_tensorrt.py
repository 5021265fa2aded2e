import msgspec
import numpy as np
import onnxruntime
import pytest
import torch
from msgspec.structs import replace
from structlog.testing import capture_logs

from engines.bundle import Bundle
from engines.model import Model
from engines.runtimes import by_size, choice, device, plans
from engines.runtimes.tensorrt import TensorRTEngine
from hockey.errors import RinkcastError
from tests.engines.scoring import play, predict


def read(plan):
    return msgspec.msgpack.decode(plan.read_bytes(), type=plans.Plan)


def test_build_compiles_the_shipped_bundle_and_the_engine_loads_that(plan, double):
    from click.testing import CliRunner

    from rinkcast.trainer_cli import main

    plan.unlink()
    result = CliRunner().invoke(main, ["build"])
    assert result.stdout == f"{plan}\n"
    assert Model.load(engine="tensorrt").engine_name == "tensorrt"
    assert double.plans == [read(plan).step, read(plan).stretch]
    assert len(double.plans[0]) > 100_000


@pytest.mark.parametrize("field", ["bundle", "library", "version", "gpu"])
def test_a_plan_built_for_something_else_is_never_run(plan, double, field):
    ours = read(plan)
    stamp = replace(ours.stamp, **{field: "another"})
    assert plans.plan_path(stamp) != plan
    plan.write_bytes(msgspec.msgpack.encode(replace(ours, stamp=stamp)))
    with pytest.raises(RinkcastError, match=f"built for {field} another, not "):
        Model.load(engine="tensorrt")
    assert double.plans == []


@pytest.mark.parametrize("harm", [lambda data: data[:-9], lambda data: data[:-9] + b"different"])
def test_a_damaged_plan_is_never_run(plan, double, harm):
    plan.write_bytes(harm(plan.read_bytes()))
    with pytest.raises(RinkcastError, match="damaged"):
        Model.load(engine="tensorrt")
    assert double.plans == []


def test_without_a_plan_auto_says_why_and_takes_another_engine(plan, double, monkeypatch):
    plan.unlink()
    monkeypatch.setattr(choice, "has_driver", lambda: True)
    with capture_logs() as logs:
        assert choice.choose(Bundle.open(), "auto").name != "tensorrt"
    assert "rinkcast-trainer build" in logs[0]["why"]


@pytest.mark.parametrize("name", ["auto", "gpu"])
def test_the_fastest_is_taken(double, monkeypatch, name):
    start = TensorRTEngine.__init__

    def start_on_a_card(engine, bundle):
        start(engine, bundle)
        engine.device = "a card"

    monkeypatch.setattr(TensorRTEngine, "__init__", start_on_a_card)
    monkeypatch.setattr(choice, "has_driver", lambda: True)
    monkeypatch.setattr(by_size, "call_seconds", lambda engine, *_: engine.name != "tensorrt")
    assert Model.load(engine=name).engine_name == "tensorrt"


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")
def test_the_cpu_never_stands_in_for_a_gpu_in_silence(monkeypatch):
    with pytest.raises(RinkcastError, match=r"no engine runs on a GPU here.*driver 580"):
        Model.load(engine="gpu")
    monkeypatch.setattr(choice, "has_driver", lambda: True)
    for name in ("torch", "auto"):
        with capture_logs() as logs:
            Model.load(engine=name)
        assert (logs[0]["event"], logs[0]["log_level"]) == ("running on the CPU", "warning")


def test_the_graph_for_one_play_gives_the_same_numbers():
    pytest.importorskip("onnx")
    sample = Bundle.open().sample
    session = onnxruntime.InferenceSession(plans.graph_of(Bundle.open(), 1))
    state = sample["state"][1:]
    for rows, expected in zip(sample["rows"][:, 1:], sample["outputs"][:, 1:], strict=True):
        outputs, state = session.run(None, {"rows": rows[None], "state": state})
        np.testing.assert_allclose(outputs[0], expected, atol=5e-5)


@pytest.mark.parametrize(("plays", "loops"), [(1, False), (plans.MAX_STEPS, True)])
def test_tensorrt_finds_no_loop_in_the_graph_for_one_play(built_plan, plays, loops):
    trt = plans.library()
    builder = trt.Builder(plans.logger(trt))
    network, _parser = plans.parse(trt, builder, plans.graph_of(Bundle.open(), plays))
    assert any(layer.type == trt.LayerType.TRIP_LIMIT for layer in network) == loops


def test_an_engine_whose_capture_fails_runs_without_a_graph(double, monkeypatch, model):
    def fail_to_capture(engine, trip):
        double.failing = True  # as TensorRT does when it meets what a capture forbids
        try:
            trip()
        finally:
            double.failing = False

    monkeypatch.setattr(device.DeviceEngine, "_captured", fail_to_capture)
    with capture_logs() as logs:
        uncaptured = Model.load(engine="tensorrt")
    assert logs[0]["event"] == "running without a CUDA graph"
    np.testing.assert_allclose(predict(uncaptured, []).mean, predict(model, []).mean, atol=5e-5)


def test_a_failed_launch_is_an_error_and_not_the_numbers_from_before(double):
    model = Model.load(engine="tensorrt")
    double.failing = True
    with pytest.raises(RinkcastError, match="could not run"):
        predict(model, [play(1, 1)])


def test_a_shape_that_the_plan_does_not_take_is_an_error(double, monkeypatch):
    model = Model.load(engine="tensorrt")
    monkeypatch.setattr(TensorRTEngine, "max_plays", 2 * plans.MAX_STEPS)
    with pytest.raises(RinkcastError, match="could not shape `rows`"):
        predict(model, [play(1, second) for second in range(100)])


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")
def test_without_a_gpu_the_engine_says_so(plan):
    with pytest.raises(RinkcastError, match="needs an NVIDIA GPU"):
        Model.load(engine="tensorrt")
