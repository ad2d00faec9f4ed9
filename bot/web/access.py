"""Who may call the routes for CI."""

import hmac

from flask import request
from werkzeug.exceptions import Unauthorized

from bot.usecases.context import Bot, Repo


def authorize(bot: Bot) -> Repo:
    """The repository that the request is about, if its token allows that."""
    expected = bot.settings["FLAKEWARD_TOKEN"]
    if not expected:
        raise Unauthorized("This route is closed, because FLAKEWARD_TOKEN is not set on the bot.")
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not hmac.compare_digest(token.strip().encode(), expected.encode()):
        raise Unauthorized("Send the header `Authorization: Bearer <FLAKEWARD_TOKEN>`.")
    return bot.repo(request.args.get("repo"))
