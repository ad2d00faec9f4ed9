"""Runs the demo."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from bot.automation.arrivals import recording
from bot.demo import sample
from bot.demo.page import build_page
from bot.demo.stage import MovableClock, Stage
from bot.rules.durations import HOUR
from bot.rules.jobs.job import Job
from bot.server import digests
from bot.server.http import HttpServer
from bot.views.digest import Gathered
from flakeward_ci.platforms import Platforms
from flakeward_ci.reports.files import read_paths
from flakeward_ci.reports.results import Report


@contextmanager
def running_demo(reports: Sequence[Path], port: int) -> Iterator[str]:
    """Gives the page's address."""
    clock = MovableClock()
    # Each argument is a job on its own commit, and its path may name its platform.
    own = [
        (
            Job(f"{n:040x}", "main", _job_name(path), str(n), at=clock.now() - (len(reports) - n) * HOUR),
            read_paths([path]),
        )
        for n, path in enumerate(reports, 1)
    ]
    with ExitStack() as stack:
        stage = Stage(Path(stack.enter_context(tempfile.TemporaryDirectory())), clock)
        stack.callback(stage.close)
        stage.slack.keeps_exchanges = stage.github.keeps_exchanges = False
        page = HttpServer(build_page(stage), "127.0.0.1", port)
        stack.callback(page.stop)
        if not own:
            sample.furnish(stage.repo)
        stage.github.webhooks.clear()
        repo = stage.start_bot().bot.repo()
        stage.wait_until_idle()
        jobs: Iterable[tuple[Job, list[Report]]] = own or sample.history(clock.now(), f"{page.url}/logs")
        # Two weeks arrive at once here, so the digest tells of them, in place of a message for each.
        with recording(repo, quiet=True) as recorder:
            for job, files in jobs:
                recorder.add(job, files)
        digests.send(repo, repo.settings.digests[0], Gathered(repo, repo.settings.digests[0]))
        stage.wait_until_idle()
        yield page.url


def _job_name(path: Path) -> str:
    # Reports of one platform must share a job, or no history would build up.
    return "-".join(Platforms().of_job(path.name)) or "tests"
