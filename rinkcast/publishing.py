"""Handing a bundle to the workers, and taking one back."""

from datetime import UTC, datetime

from engines.bundle import Bundle
from hockey.errors import RinkcastError
from rinkcast.loading import load_published
from streaming.kafka.cluster import Cluster
from streaming.models.topic import KEPT, ModelsTopic, kept
from streaming.records.models import Release


async def serving(cluster: Cluster) -> tuple[Bundle | None, list[Release]]:
    """The newest published bundle, and all releases."""
    topic = await ModelsTopic.open(cluster)
    releases = await topic.releases()
    return await topic.fetch(releases[-1]) if releases else None, releases


async def publish(
    cluster: Cluster, bundle: Bundle, now: bool, after: list[Release] | None = None
) -> Release:
    """With `after`, only if nothing has been published since those."""
    load_published(bundle, "onnx")
    topic = await ModelsTopic.open(cluster)
    releases = await topic.releases()
    if after is not None and releases != after:
        raise RinkcastError(f"model {releases[-1].model} was published meanwhile")
    return await topic.publish(bundle, releases, now)


async def publish_again(cluster: Cluster, model: str | None, now: bool) -> Release:
    """Without an id, withdraw the newest for the one that it replaced."""
    topic = await ModelsTopic.open(cluster)
    releases, shipped = await topic.releases(), Bundle.open()
    wanted = model or (releases and releases[-1].fallback) or shipped.id
    if not model and wanted == (releases[-1].model if releases else shipped.id):
        raise RinkcastError("the shipped model is serving, so there is none to go back to")
    release = next((one for one in kept(releases)[:KEPT] if one.model == wanted), None)
    if not release and wanted != shipped.id:
        raise RinkcastError(
            f"model {wanted} is not among the {KEPT} that the topic keeps; publish its folder"
        )
    bundle = await topic.fetch(release) if release and wanted != shipped.id else shipped
    return await topic.publish(bundle, releases, now, withdrawing=not model)


def describe(releases: list[Release]) -> list[str]:
    """The newest first."""
    held = {one.model for one in kept(releases)[:KEPT]}
    lines: list[str] = []
    for release in reversed(releases):
        when = datetime.fromtimestamp(release.published / 1000, UTC)
        remarks = {
            "current": not lines,
            f"withdrew {release.withdraws}": release.withdraws,
            "at once": release.now,
            "no longer kept": release.model not in held,
        }
        lines.append(
            f"{release.model}  {when:%Y-%m-%d %H:%M} UTC  games to {release.last_date or '?'}  "
            + ", ".join(remark for remark, holds in remarks.items() if holds)
        )
    return [line.rstrip() for line in lines] or ["Nothing has been published."]
