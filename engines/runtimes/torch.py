"""The network itself as an engine, on a GPU if there is one."""

from collections.abc import Callable

import torch

from engines.bundle import Bundle
from engines.network.network import Network
from engines.runtimes.device import DeviceEngine, Tensors


class TorchEngine(DeviceEngine):
    name = "torch"

    def __init__(self, bundle: Bundle) -> None:
        device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        if device.type == "cuda":
            # TF32 keeps three digits, and workers must agree to four.
            torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
        else:
            torch.set_num_threads(1)
        self._network = Network.of(bundle).for_serving().to(device)
        super().__init__(bundle.manifest.sizes, device)

    def launcher(self, tensors: Tensors, lasting: bool) -> Callable[[], None]:
        def launch() -> None:
            outputs, state = self._network(tensors.rows, tensors.state)
            tensors.outputs.copy_(outputs)
            tensors.new_state.copy_(state)

        return launch
