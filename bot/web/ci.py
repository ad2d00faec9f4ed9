"""The routes for CI: reports in, the disabled list out."""

import shutil
import tempfile
from typing import Any

import msgspec
from flask import Flask, Response, request
from werkzeug.exceptions import ServiceUnavailable

from bot.github.oidc import Oidc
from bot.reports import limits
from bot.reports.files import read_stream
from bot.reports.results import total
from bot.rules.jobs import read_job
from bot.usecases import disabled_list, recording
from bot.usecases.context import Bot
from bot.web.access import authorize
from flakeward_ci.refusal import Refused


def add_routes(web: Flask, bot: Bot, oidc: Oidc) -> None:
    @web.post("/api/reports")
    def report_posted() -> dict[str, Any]:
        repo, proven = authorize(bot, oidc, writing=True)
        fields: dict[str, Any] = {key: value for key, value in request.args.items() if key != "repo"}
        job = read_job(fields | {"platforms": request.args.getlist("platforms")} | proven, repo.now())
        repo.platforms.of_job(job.job, job.platforms)  # Refuses an unknown platform before the body is read.
        if request.mimetype.startswith("multipart/"):
            raise Refused("The body is a form. Send the file itself, as with curl --data-binary @report.xml.")
        with tempfile.SpooledTemporaryFile(limits.MEGABYTE) as body:
            shutil.copyfileobj(request.stream, body)
            body.seek(0)
            files = read_stream("The report", body)
        if not fields.get("at"):  # It arrives as it ends.
            job = msgspec.structs.replace(job, began_before=sum(file.seconds for file in files))
        receipt = recording.record(repo, job, files)
        return msgspec.structs.asdict(total(files)) | receipt._asdict()

    @web.get("/api/disabled")
    def list_read() -> Response:
        repo, _ = authorize(bot, oidc, writing=False)
        pr = read_job({"pr": request.args.get("pr")}, 0).pr
        job, given = request.args.get("job", ""), request.args.getlist("platforms")
        platforms = repo.platforms.of_job(job, given) if job or any(given) else None
        form = request.args.get("format") or "flakeward"
        try:
            listed = disabled_list.disabled_list(repo, form, platforms, pr)
        except disabled_list.NotReady:
            said = "The disabled list is still being read from GitHub. Try again in a few seconds."
            raise ServiceUnavailable(said, retry_after=5) from None
        disabled_list.note_reading(repo, form)
        response = Response(msgspec.json.encode(listed), mimetype="application/json")
        response.cache_control.no_cache = response.cache_control.private = True
        response.add_etag()
        response.make_conditional(request)
        return response
