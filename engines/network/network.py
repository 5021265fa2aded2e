"""The whole network: the VaRLAE and its heads. Every engine runs `forward` or its export."""

import copy
import io
import warnings
from collections.abc import Callable, Mapping
from functools import partial

import torch
from safetensors.torch import load
from torch import Tensor, nn
from torch.nn import functional as F

from engines.bundle import WEIGHTS, Bundle, Sizes
from engines.network.heads import EdgeHead, XgHead
from engines.network.layers import MLP, Lookup, column
from engines.network.scorers import ScorersHead
from engines.network.styles import StylesHead
from engines.network.varlae import Context, ContextEncoder, Ladder, PlayerDecoder
from hockey.features import COLUMNS
from hockey.vocabulary import Vocabulary


def stored_weights(bundle: Bundle) -> dict[str, Tensor]:
    """Of an earlier format, those that still have a place."""
    weights = load(bundle.files[WEIGHTS])
    if bundle.is_earlier:
        gone = [k for k in weights if k.startswith("decoder.") or k.endswith((".slope", ".offset"))]
        return {name: weight for name, weight in weights.items() if name not in gone}
    return weights


class _Traced(nn.Module):
    """One method of a network, as the module that the exporter wants."""

    def __init__(self, network: "Network", method: Callable[..., object]) -> None:
        super().__init__()
        self.network, self.method = network, method

    def forward(self, *inputs: Tensor) -> object:
        return self.method(self.network, *inputs)


class Network(nn.Module):
    def __init__(self, vocabulary: Vocabulary, sizes: Sizes) -> None:
        super().__init__()
        self.sizes = sizes
        self.encoder = ContextEncoder(vocabulary, sizes)
        self.ladder = Ladder(self.encoder.state_width, sizes)
        self.decoder = PlayerDecoder(vocabulary)
        self.xg = XgHead(vocabulary, sizes)
        self.edge = EdgeHead()
        self.scorers = ScorersHead(vocabulary, sizes)
        self.styles = StylesHead(vocabulary, sizes)

    @classmethod
    def of(cls, bundle: Bundle) -> "Network":
        network = cls(bundle.vocabulary, bundle.manifest.sizes)
        if bundle.manifest.format == 1:  # its sample has goalies; in service they are all unknown
            tables = dict.fromkeys(("player", "goalie"), bundle.vocabulary.player_count)
            network.xg.talent = Lookup(tables, 1)
        network.load_state_dict(stored_weights(bundle), strict=not bundle.is_earlier)
        return network.eval()

    def for_serving(self) -> "Network":
        """A copy with batch normalization folded away, which can no longer be trained."""
        network = copy.deepcopy(self).eval().requires_grad_(False)
        for module in list(network.modules()):
            if isinstance(module, MLP):
                module.fold()
        return network

    def export(
        self,
        method: Callable[..., object],
        inputs: Mapping[str, Tensor],
        outputs: list[str],
        free_axes: Mapping[str, Mapping[int, str]],
    ) -> bytes:
        """The ONNX graph of a method."""
        graph = io.BytesIO()
        # The tracing exporter keeps an LSTM as one node with both axes free. It warns that it is
        # old, and about shapes, which the check against the bundle's sample settles.
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                _Traced(self.for_serving(), method).eval(),
                tuple(inputs.values()),
                graph,  # type: ignore[arg-type]
                input_names=[*inputs],
                output_names=outputs,
                dynamic_axes=free_axes,
                opset_version=17,
                dynamo=False,
            )
        return graph.getvalue()

    def to_onnx(self, rows: Tensor, state: Tensor, sparing: bool = False) -> bytes:
        """The graph for any number of games. Traced on one play, it takes one, and has no loop."""
        games = {0: "games"}
        plays = {1: "games"} | ({0: "plays"} if len(rows) > 1 else {})
        axes = {"rows": plays, "state": games, "outputs": plays, "new_state": games}
        inputs = {"rows": rows, "state": state}
        return self.export(
            partial(Network.forward, sparing=sparing), inputs, ["outputs", "new_state"], axes
        )

    def forward(self, rows: Tensor, state: Tensor, sparing: bool = False) -> tuple[Tensor, Tensor]:
        """[T, B, COLUMNS] and a packed `State`, to the packed `Outputs` and the new state.

        `sparing` works xG out for shots alone, in shapes that vary, which no CUDA graph can hold.
        """
        if missing := len(COLUMNS) - self.sizes.columns:  # an earlier format has fewer
            rows = F.pad(rows, (0, missing))
        width, z = self.sizes.memory, self.sizes.latents[-1]
        h, c, form, _ = state.split([width, width, 1, 1], 1)
        # cuDNN refuses slices of the state, though the CPU takes them.
        context, (h, c) = self.encoder(rows, (h[None].contiguous(), c[None].contiguous()))

        flat, games = rows.reshape(-1, len(COLUMNS)), rows.shape[1]
        shots, rated = context, flat
        if sparing:  # the first row too, so that no tensor is empty
            at = F.pad(column(flat, "rated").nonzero()[:, 0], (1, 0))
            shots, rated = context.take(at), flat[at]

        # One pass of the ladder over plays as they ended, and again with that masked for xG.
        twice = zip(context, self.encoder.masked(shots), strict=True)
        both = torch.cat(self.ladder(Context(*map(torch.cat, twice))).posteriors[-1], 1)
        if sparing:
            embedding, masked = both[: flat.shape[0]], both[flat.shape[0] :, :z]
        else:
            both = both.reshape(2, -1, 2 * z)
            embedding, masked = both[0], both[1, :, :z]

        xg = self.xg(rated, masked, shots.state[:, -width:]).sigmoid() * column(rated, "rated")
        if sparing:
            xg = column(flat, "rated").scatter(0, at, xg)
        xg = xg.reshape(-1, games)
        edge, form = self.edge(rows, xg, form[:, 0])
        outputs = [embedding.reshape(-1, games, 2 * z), xg[..., None], edge[..., None]]
        return torch.cat(outputs, 2), torch.cat([h[0], c[0], form[:, None], edge[-1, :, None]], 1)

    def next_scorer(self, rows: Tensor, state: Tensor, now: Tensor, seats: Tensor) -> Tensor:
        """Log chances, as `ScorersHead` has them, from a packed `State`."""
        parts = self.encoder, self.ladder, self.decoder
        return self.scorers(parts, rows, state[:, : self.sizes.memory], state[:, -1], now, seats)

    def soft_counts(self, rows: Tensor, z: Tensor, roles: Tensor) -> Tensor:
        return self.styles(rows, z, roles)

    def profile(self, excess: Tensor) -> Tensor:
        return self.styles.profile(excess)
