"""The whole network: the VaRLAE and its two heads. Every engine runs `forward` or its export."""

import copy
import io
import warnings

import torch
from safetensors.torch import load
from torch import Tensor, nn
from torch.nn import functional as F

from engines.bundle import WEIGHTS, Bundle, Sizes
from engines.network.heads import EdgeHead, XgHead
from engines.network.layers import MLP, column
from engines.network.varlae import Context, ContextEncoder, Ladder, PlayerDecoder
from hockey.features import COLUMNS, UNKNOWN, Vocabulary


class Network(nn.Module):
    def __init__(self, vocabulary: Vocabulary, sizes: Sizes) -> None:
        super().__init__()
        self.sizes = sizes
        self.encoder = ContextEncoder(vocabulary, sizes)
        self.ladder = Ladder(self.encoder.state_width, sizes)
        self.decoder = PlayerDecoder(vocabulary)
        self.xg = XgHead(vocabulary, sizes)
        self.edge = EdgeHead()

    @classmethod
    def of(cls, bundle: Bundle) -> "Network":
        network = cls(bundle.vocabulary, bundle.manifest.sizes)
        weights = load(bundle.files[WEIGHTS])
        if bundle.manifest.format == 1:  # every shot now meets its unknown goalie
            goalies = weights.pop("xg.talent.tables.goalie.weight")
            weights["xg.talent.tables.player.weight"] += goalies[UNKNOWN]
        weights = {
            k: v
            for k, v in weights.items()
            if not k.startswith("decoder.") and not k.endswith((".slope", ".offset"))
        }
        network.load_state_dict(network.state_dict() | weights)
        return network.eval()

    def for_serving(self) -> "Network":
        """A copy with batch normalization folded away, which can no longer be trained."""
        network = copy.deepcopy(self).eval().requires_grad_(False)
        for module in list(network.modules()):
            if isinstance(module, MLP):
                module.fold()
        return network

    def to_onnx(self, rows: Tensor, state: Tensor) -> bytes:
        """The graph for any number of games. Traced on one play, it takes one, and has no loop."""
        games = {0: "games"}
        plays = {1: "games"} | ({0: "plays"} if len(rows) > 1 else {})
        graph = io.BytesIO()
        # The tracing exporter keeps an LSTM as one node with both axes free. It warns that it is
        # old, and about shapes, which the check against the bundle's sample settles.
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                self.for_serving(),
                (rows, state),
                graph,  # type: ignore[arg-type]
                input_names=["rows", "state"],
                output_names=["outputs", "new_state"],
                dynamic_axes={"rows": plays, "state": games, "outputs": plays, "new_state": games},
                opset_version=17,
                dynamo=False,
            )
        return graph.getvalue()

    def forward(self, rows: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """[T, B, COLUMNS] and a packed `State`, to the packed `Outputs` and the new state."""
        if missing := len(COLUMNS) - self.sizes.columns:  # an earlier format has fewer
            rows = F.pad(rows, (0, missing))
        width, z = self.sizes.memory, self.sizes.latents[-1]
        h, c, form, _ = state.split([width, width, 1, 1], 1)
        # cuDNN refuses slices of the state, though the CPU takes them.
        context, (h, c) = self.encoder(rows, (h[None].contiguous(), c[None].contiguous()))

        # One pass of the ladder over each play twice: as it ended, and with that masked for xG.
        twice = zip(context, self.encoder.masked(context), strict=True)
        posterior = self.ladder(Context(*map(torch.cat, twice))).posteriors[-1]
        both = torch.cat(posterior, 1).reshape(2, -1, 2 * z)
        embedding, masked = both[0], both[1, :, :z]

        flat, games = rows.reshape(-1, len(COLUMNS)), rows.shape[1]
        xg = (self.xg(flat, masked).sigmoid() * column(flat, "rated")).reshape(-1, games)
        edge, form = self.edge(rows, xg, form[:, 0])
        outputs = [embedding.reshape(-1, games, 2 * z), xg[..., None], edge[..., None]]
        return torch.cat(outputs, 2), torch.cat([h[0], c[0], form[:, None], edge[-1, :, None]], 1)
