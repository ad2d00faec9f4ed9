"""`/metrics`, and a log line for each request."""

import logging
import time
from collections.abc import Iterator

from flask import Flask, Response, g, request
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from bot.core.context import Bot
from bot.core.tasks import Task
from storage import outbox, reports

log = logging.getLogger(__name__)
_QUIET_PATHS = ("/healthz", "/metrics")


class _State(Collector):
    """The route needs no token, so nothing here names a repository or a test."""

    def __init__(self, bot: Bot) -> None:
        self._bot, self._started = bot, bot.clock.now()

    def collect(self) -> Iterator[Metric]:
        bot, now = self._bot, self._bot.clock.now()
        waiting = {lane: (count, now - since) for lane, count, since, _ in outbox.backlog(bot.db)}
        items = GaugeMetricFamily("flakeward_outbox_items", "Work that waits.", labels=["lane"])
        age = GaugeMetricFamily("flakeward_outbox_age_seconds", "How long the oldest has waited.", labels=["lane"])
        for lane in sorted({kind.lane for kind in Task.__subclasses__()}):
            for gauge, value in zip((items, age), waiting.get(lane, (0, 0)), strict=True):
                gauge.add_metric([lane], value)
        lag = max(now - (repo.state.synced_at or self._started) for repo in bot.repos)
        silence = max(now - (reports.newest_at(bot.db, repo.id) or self._started) for repo in bot.repos)
        yield from (items, age)
        yield GaugeMetricFamily("flakeward_sync_lag_seconds", "Since the issues were last read from GitHub.", lag)
        yield GaugeMetricFamily("flakeward_report_age_seconds", "Since the newest report's job.", silence)
        yield CounterMetricFamily("flakeward_results", "Test results stored since the start.", bot.results_stored)


def add_routes(web: Flask, bot: Bot) -> None:
    registry = CollectorRegistry()
    registry.register(_State(bot))
    answered = Counter("flakeward_http_requests", "HTTP requests.", ["route", "status"], registry=registry)
    durations = Histogram("flakeward_http_seconds", "Time to answer.", ["route"], registry=registry)

    @web.get("/metrics")
    def metrics() -> Response:
        return Response(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)

    @web.before_request
    def begin() -> None:
        g.began = time.perf_counter()

    @web.after_request
    def account(response: Response) -> Response:
        route, seconds = request.url_rule.rule if request.url_rule else "other", time.perf_counter() - g.began
        answered.labels(route, response.status_code).inc()
        durations.labels(route).observe(seconds)
        if route not in _QUIET_PATHS:
            # Neither the query nor a header is logged: either may hold a token.
            outcome = (
                response.get_data(as_text=True).strip()[:400] if response.status_code >= 400 else g.get("outcome", "")
            )
            log.info("%s %s %d in %.0f ms %s", request.method, route, response.status_code, seconds * 1000, outcome)
        return response
