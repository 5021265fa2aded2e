from pathlib import Path

import click

from rinkcast.console import command, model_option, option


@command()
@click.argument("name", nargs=-1, required=True)
@model_option
@option("--count", type=click.IntRange(1), default=10, help="How many players to list.")
def similar(name: tuple[str, ...], model: Path | None, count: int) -> None:
    """List the players who play most like NAME, which may be a surname or an id."""
    from engines.bundle import Bundle
    from engines.names import describe, find_player

    bundle = Bundle.open(model)
    player = find_player(bundle.players, " ".join(name))
    peers = bundle.similar(player.id, count)
    click.echo(f"Most like {describe(player)}, from {player.games} games:")
    for peer, cosine in peers:
        click.echo(f"{cosine:5.2f}  {describe(peer)}, {peer.games} games")
