"""The network, the model bundle, and what runs it."""

RUNTIMES = ("onnx", "torch", "tensorrt")
ENGINE_NAMES = ("auto", "gpu", *RUNTIMES)
