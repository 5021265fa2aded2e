"""The trainer as a service: from finished games, wherever they are, to a published model."""

import asyncio
import fcntl
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path

import structlog

from engines.bundle import Bundle
from engines.runtimes import plans
from hockey.errors import RinkcastError
from hockey.feeds import files_in, game_files
from hockey.files import draft_of
from hockey.vocabulary import season_of
from rinkcast import publishing
from streaming.kafka.cluster import Cluster
from streaming.kafka.topics import feeds_of
from streaming.models.topic import KEPT
from streaming.recorder.feed import record
from streaming.records.models import Release
from streaming.sources.league.download import SomeFailed, download
from streaming.sources.league.provider import Provider, league_day
from trainer.updating.report import write_report
from trainer.updating.screening import first_day, read_each
from trainer.updating.update import Verdict, update

log = structlog.get_logger()

OLDEST_SECONDS = 400 * 24 * 3600  # of the files that it fetched itself, and still reads


@dataclass(frozen=True)
class Updater:
    folder: Path
    cluster: Cluster
    publish: bool
    start: Path | None  # what serves until a model is published
    since: date | None
    paths: Sequence[Path]
    feeds: Sequence[str] | None  # all of them if empty
    league: tuple[str, Provider, float] | None  # with the seconds between requests

    def run(self) -> Verdict:
        with self._alone():
            files, bundle = game_files(self.paths), None
            releases: list[Release] = []
            if self.publish:
                bundle, releases = asyncio.run(publishing.serving(self.cluster))
            elif (self.folder / "current").exists():
                bundle = Bundle((self.folder / "current").resolve())
            serving = bundle or Bundle.open(self.start)
            files += asyncio.run(self._fetch(serving))
            verdict, passed = update(
                serving, read_each(files), self.folder / "workshop", self.since
            )
            report = self.folder / "reports" / f"{datetime.now(UTC):%Y-%m-%dT%H%M%S}.html"
            try:
                if passed:
                    self._release(passed, verdict, releases)
            except RinkcastError as error:
                verdict.why += f", but it is not published: {error}"
                raise
            finally:
                write_report(verdict, report)
                log.info(
                    verdict.decision, why=verdict.why, model=verdict.candidate, report=str(report)
                )
        return verdict

    def _release(self, bundle: Bundle, verdict: Verdict, releases: list[Release]) -> None:
        if any(release.withdraws == bundle.id for release in releases):
            verdict.decision, verdict.why = "refused", "this very model has been withdrawn"
            return
        verdict.engines = ["onnx"]
        try:
            plans.stamp(bundle, plans.library())
        except (RinkcastError, ImportError) as error:
            log.info("no TensorRT plan is built here", cause=str(error))
        else:
            plans.build(bundle)
            verdict.engines.append("tensorrt")
        if self.publish:
            asyncio.run(publishing.publish(self.cluster, bundle, now=False, after=releases))
            verdict.decision = "published"
        self._keep(bundle)

    def _keep(self, bundle: Bundle) -> None:
        if not (path := self.folder / "bundles" / bundle.id).exists():
            bundle.save(path)
        path.touch()
        with draft_of(self.folder / "current") as link:
            link.symlink_to(path.relative_to(self.folder))
        for old in sorted(path.parent.iterdir(), key=lambda one: one.stat().st_mtime)[:-KEPT]:
            shutil.rmtree(old)

    async def _fetch(self, serving: Bundle) -> list[Path]:
        """Bring its own folders of games up to date. Gives their files."""
        folders = []
        if self.feeds is not None:
            for feed in self.feeds or await feeds_of(self.cluster):
                folders.append(self.folder / "games" / self.cluster.name("plays", feed))
                await record(self.cluster, feed, folders[-1], follow=False)
        if self.league:
            (name, provider, interval), today = self.league, league_day()
            folders.append(self.folder / "games" / name)
            since = self.since or first_day(serving.vocabulary.league(name))
            since = since or date(season_of(today), 9, 1)
            for year in range(season_of(since), season_of(today) + 1):
                try:
                    await download(provider, year, folders[-1], interval, since)
                except SomeFailed as error:  # the next update asks for them again
                    log.warning("games are missing", cause=str(error))
        found = (file for folder in folders for file in files_in(folder))
        return [file for file in found if time.time() - file.stat().st_mtime < OLDEST_SECONDS]

    @contextmanager
    def _alone(self) -> Iterator[None]:
        self.folder.mkdir(parents=True, exist_ok=True)
        mark = self.folder / ".rinkcast-update"
        if not mark.exists() and any(one.name != "lost+found" for one in self.folder.iterdir()):
            raise RinkcastError(f"{self.folder} holds other files; give --dir a folder of its own")
        with mark.open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise RinkcastError(f"{self.folder}: another update is running here") from None
            yield
