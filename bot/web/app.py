"""The web app: its routes, and how errors are answered."""

import logging
import re

from flask import Flask, Response, jsonify, request
from slack_bolt import App
from slack_bolt.adapter.flask import SlackRequestHandler
from werkzeug.exceptions import HTTPException, NotFound, RequestEntityTooLarge, Unauthorized

from bot.core.context import Bot
from bot.github.oidc import Oidc
from bot.ingest.readers import Readers
from bot.web import ci, metrics, webhooks
from flakeward_ci.refusal import Refused
from flakeward_ci.reports.limits import MEGABYTE
from storage.database import StorageError

log = logging.getLogger(__name__)


def build_web(bot: Bot, bolt: App, oidc: Oidc, readers: Readers) -> Flask:
    web = Flask(__name__, static_folder=None)
    slack = SlackRequestHandler(bolt)
    ci.add_routes(web, bot, oidc, readers)
    metrics.add_routes(web, bot)
    webhooks.add_routes(web, bot)

    @web.post("/slack/events")
    def slack_events() -> Response:
        if not bot.settings["SLACK_SIGNING_SECRET"]:
            raise NotFound("This route is closed, because SLACK_SIGNING_SECRET is not set.")
        request.max_content_length = MEGABYTE
        if not re.fullmatch("[0-9]{1,12}", request.headers.get("X-Slack-Request-Timestamp", "")):
            raise Unauthorized("The request is not signed by Slack.")
        return slack.handle(request)

    @web.get("/healthz")
    def healthz() -> dict[str, bool]:
        return {"ok": True}

    @web.errorhandler(Refused)
    def refused(refusal: Refused) -> tuple[Response, int]:
        return jsonify(error=str(refusal)), 400

    @web.errorhandler(StorageError)
    @web.errorhandler(OSError)
    def not_stored(error: Exception) -> tuple[Response, int, dict[str, str]]:
        log.error("writing failed: %s", error)
        said = f"Nothing was stored, because the bot cannot write ({error}). Its disk may be full; try again later."
        return jsonify(error=said), 503, {"Retry-After": "30"}

    @web.errorhandler(HTTPException)
    def http_error(error: HTTPException) -> tuple[Response, int, dict[str, str]]:
        too_large = f"The body is over this route's limit of {(request.max_content_length or 0) // MEGABYTE} MB."
        said = too_large if isinstance(error, RequestEntityTooLarge) else error.description
        headers = {name: value for name, value in error.get_headers() if name != "Content-Type"}
        return jsonify(error=said), error.code or 500, headers

    return web
