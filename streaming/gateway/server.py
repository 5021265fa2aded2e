"""The gateway's parts, put together."""

import asyncio
import gc
from collections.abc import Iterable, Mapping

import structlog
from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from engines.bundle import Bundle
from hockey.errors import RinkcastError
from streaming.gateway.channels.controls import Controls
from streaming.gateway.channels.programme import Programme
from streaming.gateway.desk.corrections import Corrections
from streaming.gateway.desk.rehearsals import Rehearsals
from streaming.gateway.http import openapi, site
from streaming.gateway.http.access import Access, is_loopback
from streaming.gateway.http.api import Api
from streaming.gateway.http.channels import Channels
from streaming.gateway.http.desk import Desk
from streaming.gateway.http.exchange import MAX_BODY_BYTES, json_response
from streaming.gateway.http.streams import Streams
from streaming.gateway.http.themes import Themes
from streaming.gateway.intake.archive import Archive
from streaming.gateway.intake.bundles import Bundles
from streaming.gateway.intake.topics import Intake
from streaming.gateway.refusal import Refusal
from streaming.gateway.story.league import League
from streaming.gateway.style.themes import Theme
from streaming.kafka.cluster import Cluster, Unreachable
from streaming.listener import listening

log = structlog.get_logger()


def application(routes: list[web.RouteDef], access: Access) -> web.Application:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.method == hdrs.METH_OPTIONS:
            return web.Response(status=204)  # a browser's preflight carries no token
        try:
            if refusal := access.refusal(request):
                raise Refusal(*refusal)
            return await handler(request)
        except Refusal as error:
            failure = error
        except RinkcastError as error:
            failure = Refusal(503 if isinstance(error, Unreachable) else 400, str(error))
        except web.HTTPError as error:
            if (page := site.page_instead(request, Refusal(error.status, error.reason))) is None:
                raise
            return page
        except Exception:
            log.exception("request failed", path=request.path)  # not the query, with its token
            failure = Refusal(500, "the gateway failed; see its log")
        page = site.page_instead(request, failure)
        return json_response({"error": failure.cause}, failure.status) if page is None else page

    description = openapi.describe(routes)

    async def described(request: web.Request) -> web.Response:
        return json_response(description)

    app = web.Application(
        middlewares=[guard],
        client_max_size=MAX_BODY_BYTES,
        handler_args={"max_line_size": site.LONGEST_URL},
    )
    app.add_routes([*routes, *site.routes(), web.get("/openapi.json", described)])
    app.on_response_prepare.append(access.add_headers)
    return app


async def serve(
    cluster: Cluster,
    bundle: Bundle | None,
    access: Access,
    port: int,
    stale_after: float,
    themes: Mapping[str, Theme],
) -> None:
    intake, host = Intake(cluster, stale_after), access.host
    archive = Archive(intake)
    league, styles = League(intake, archive), Themes(themes)
    streams = Streams(intake, archive, league)
    bundles = Bundles(cluster, bundle)
    controls, rehearsals = Controls(cluster), Rehearsals(cluster)
    channels = Channels(controls, Programme(intake, archive, themes), league, styles)
    parts = (
        Api(intake, archive, streams, bundles, league, styles),
        styles,
        channels,
        Desk(Corrections(intake, archive), rehearsals),
    )
    app = application(
        [
            *(route for part in parts for route in part.routes()),
            web.get("/access", access.describe),
        ],
        access,
    )

    def changed(games: Iterable[str]) -> None:
        streams.changed(games)
        channels.changed(games)

    gc.freeze()  # a full collection over the libraries' objects would hold up every stream
    if not access.token and not is_loopback(host):
        log.warning("anyone who can reach this port can read; --token prevents that")
    try:
        async with listening(app, host, port), asyncio.TaskGroup() as tasks:
            tasks.create_task(intake.run(changed))
            for part in archive, streams, channels:
                tasks.create_task(part.run())
            await intake.caught_up.wait()
            for side in controls, bundles, rehearsals:
                tasks.create_task(side.run())
            await controls.looked.wait()
            log.info("gateway ready", url=f"http://{f'[{host}]' if ':' in host else host}:{port}/")
    except* RinkcastError as errors:
        raise errors.exceptions[0] from None
