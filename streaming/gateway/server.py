"""The gateway's parts, put together."""

import asyncio
import gc

import structlog
from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from engines.bundle import Bundle
from hockey.errors import RinkcastError
from streaming.gateway.http import openapi, site
from streaming.gateway.http.access import Access, is_loopback
from streaming.gateway.http.api import Api, Refusal, json_response
from streaming.gateway.http.streams import Streams
from streaming.gateway.intake.archive import Archive
from streaming.gateway.intake.bundles import Bundles
from streaming.gateway.intake.topics import Intake
from streaming.kafka.cluster import Cluster
from streaming.listener import listening

log = structlog.get_logger()


def application(api: Api, access: Access) -> web.Application:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.method == hdrs.METH_OPTIONS:
            return web.Response(status=204)  # a browser's preflight carries no token
        try:
            if refusal := access.refusal(request):
                raise Refusal(*refusal)
            return await handler(request)
        except Refusal as error:
            return json_response({"error": error.cause}, error.status)
        except web.HTTPException:
            raise
        except Exception:
            log.exception("request failed", path=request.path)  # not the query, with its token
            return json_response({"error": "the gateway failed; see its log"}, 500)

    description = openapi.describe(api.routes())

    async def described(request: web.Request) -> web.Response:
        return json_response(description)

    app = web.Application(middlewares=[guard])
    app.add_routes([*api.routes(), *site.routes(), web.get("/openapi.json", described)])
    app.on_response_prepare.append(access.add_headers)
    return app


async def serve(
    cluster: Cluster,
    bundle: Bundle | None,
    access: Access,
    host: str,
    port: int,
    stale_after: float,
) -> None:
    intake = Intake(cluster, stale_after)
    archive = Archive(intake)
    streams = Streams(intake, archive)
    bundles = Bundles(cluster, bundle)
    app = application(Api(intake, archive, streams, bundles), access)
    gc.freeze()  # a full collection over the libraries' objects would hold up every stream
    if not access.token and not is_loopback(host):
        log.warning("anyone who can reach this port can read; --token prevents that")
    try:
        async with listening(app, host, port), asyncio.TaskGroup() as tasks:
            for work in (intake.run(streams.changed), archive.run(), streams.run(), bundles.run()):
                tasks.create_task(work)
            await intake.caught_up.wait()
            log.info("gateway ready", url=f"http://{f'[{host}]' if ':' in host else host}:{port}/")
    except* RinkcastError as errors:
        raise errors.exceptions[0] from None
