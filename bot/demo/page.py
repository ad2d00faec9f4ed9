"""The demo page's server: it shows the stand-ins, and does there what the visitor does."""

from dataclasses import asdict

from flask import Flask, Response, request

from bot.core.settings import CommandNames
from bot.demo.stage import CI_TOKEN, MAINTAINER, USER, Stage
from bot.demo.standin import Json
from bot.rules.durations import DAY
from bot.slack.manifest import SHORTCUT, manifest


def build_page(stage: Stage) -> Flask:
    page = Flask(__name__, static_url_path="")
    page.config["TRUSTED_HOSTS"] = ["127.0.0.1", "localhost"]
    slack, github, visitor = stage.slack, stage.github, stage.user()
    commands = [command["command"] for command in manifest(CommandNames(), "")["features"]["slash_commands"]]

    @page.get("/")
    def index() -> Response:
        return page.send_static_file("index.html")

    @page.get("/logs/<run>")
    def log(run: str) -> Response:
        return Response("In a real set-up, this is the CI job's log.", mimetype="text/plain")

    @page.get("/state")
    def state() -> Json:
        github.deliver_webhooks(stage.http, stage.url)
        with slack.lock, github.lock:
            return {
                "chats": [asdict(chat) for chat in slack.chats],
                "modal": slack.modals.get(USER),
                "home": slack.homes.get(USER),
                "users": {user_id: user["name"] for user_id, user in slack.users.items()},
                "issues": [asdict(issue) for issue in reversed(stage.repo.issues)],
            }

    @page.get("/disabled")
    def disabled() -> Response:
        headers = {"Authorization": f"Bearer {CI_TOKEN}"}
        answer = stage.http.get(f"{stage.url}/api/disabled", params=request.args.to_dict(), headers=headers)
        return Response(answer.content, answer.status_code, mimetype="application/json")

    @page.post("/do/<action>")
    def do(action: str) -> Json:
        given = request.get_json()
        chat = next((chat for chat in slack.chats if chat.ts == given.get("ts")), None)
        match action:
            case "type" if given["text"].split(" ")[0] in commands:
                visitor.type(given["text"])
            case "type" if given["text"].startswith("/"):
                return {"error": f"Slack knows no such command. Try {', '.join(commands)}."}
            case "type":
                slack.show(visitor.channel, given["text"], [], metadata={"by": USER})
            case "press":
                visitor.press(given["button"], chat)
            case "home":
                visitor.open_home()
            case "shortcut" if chat:
                visitor.use_shortcut(SHORTCUT, {"text": chat.text, "blocks": chat.blocks})
            case "skip-a-day":
                stage.skip(DAY)
            case "search":
                return {"options": visitor.search(given["action_id"], given["text"])}
            case "submit":
                return {"errors": visitor.submit(given["values"])}
            case "cancel":
                slack.modals.pop(USER, None)
            case "set-state":
                with github.lock:
                    stage.repo.set_state(given["number"], given["state"], MAINTAINER)
        return {}

    return page
