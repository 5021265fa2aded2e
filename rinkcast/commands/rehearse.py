from typing import TYPE_CHECKING

import click

from rinkcast.commands.options import cluster_options, run
from rinkcast.console import command, option

if TYPE_CHECKING:
    from streaming.kafka.cluster import Cluster

TAKES = {
    "pause": (),
    "resume": (),
    "speed": ("speed",),
    "jump": ("period", "time_left"),
    "next-goal": (),
    "pregame": (),
}


@command()
@click.argument("cue", type=click.Choice([*TAKES], case_sensitive=False))
@click.argument("values", nargs=-1)
@option("--game", help="Only this one.  [default: all that are being replayed]")
@cluster_options
def rehearse(cluster: Cluster, cue: str, values: tuple[str, ...], game: str | None) -> None:
    """Cue a running replay. VALUES are as in `speed 10`, `jump 2` and `jump 3 5:00`."""
    from streaming import rehearsals

    if len(values) > len(TAKES[cue]):
        raise click.UsageError(f"`{cue}` takes {' and '.join(TAKES[cue]) or 'no values'}")
    given = dict(
        zip(TAKES[cue], (value.lower().removesuffix("x") for value in values), strict=False)
    )
    wanted = rehearsals.cue_of(cue, game, given.pop("time_left", None), given)
    if (answers := run(rehearsals.give(cluster, wanted))) is None:
        raise click.Abort
    for one in answers:
        state = one.refusal or ("paused" if one.paused else f"at {one.speed:g} times the clock")
        click.echo(f"{one.game}  {one.clock}  {state}")
