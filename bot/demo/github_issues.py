"""The GitHub stand-in's issues, comments, labels and files."""

from itertools import count

from flask import Response, g, request

from bot.demo import github_shapes as shapes
from bot.demo.github import FakeGitHub, refuse
from bot.demo.github_state import FakeComment, FakeIssue, FakeRepo
from bot.demo.standin import Json
from bot.rules.jobs.job import iso, read_time

_LONGEST = {"title": 256, "body": 65_536}


def _fields(*required: str) -> Json:
    fields: Json = request.get_json()
    too_long = [key for key, most in _LONGEST.items() if len(fields.get(key) or "") > most]
    too_long += [label for label in fields.get("labels", []) if len(label) > 50]
    odd_reason = fields.get("state_reason") not in (None, "completed", "not_planned", "duplicate", "reopened")
    if too_long or odd_reason or not all(fields.get(key, "").strip() for key in required):
        refuse(422, "Validation Failed")
    return fields


def add_issue_routes(github: FakeGitHub) -> None:
    comment_ids = count(1000)

    def find(repo: FakeRepo, number: int) -> FakeIssue:
        issue = repo.all_issues.get(number) or refuse(404, "Not Found")
        if issue.fate == "deleted":
            refuse(410, "This issue was deleted")
        if issue.fate == "transferred":
            within = request.path.partition(f"{repo.name}/")[2]
            refuse(301, "Moved Permanently", {"Location": f"{github.api}/repositories/0/{within}"})
        return issue

    def show(repo: FakeRepo, issue: FakeIssue) -> Json:
        address = f"{github.api}/repos/{repo.name}"
        page = f"{github.url}/{repo.name}/{'pull' if issue.pull else 'issues'}/{issue.number}"
        return (
            shapes.links(f"{address}/issues/{issue.number}", "comments events labels")
            | {key: getattr(issue, key) for key in ("number", "title", "body", "state", "state_reason")}
            | {"id": issue.number, "node_id": "I", "html_url": page, "repository_url": address, "locked": False}
            | {"created_at": iso(issue.created_at), "updated_at": iso(issue.updated_at)}
            | {"user": shapes.user(github.api, issue.author), "comments": len(issue.comments)}
            | {"labels": [shapes.label(github.api, name) for name in issue.labels]}
            | {"closed_by": shapes.user(github.api, issue.closed_by) if issue.closed_by else None}
            | shapes.blank("assignee milestone closed_at")
            | ({"pull_request": shapes.links(page, "diff html patch")} if issue.pull else {})
        )

    def show_comment(comment: FakeComment) -> Json:
        about = {
            "id": comment.id,
            "node_id": "C",
            "body": comment.body,
            "user": shapes.user(github.api, comment.author),
        }
        return about | shapes.links(github.api, "html issue") | shapes.blank("created_at updated_at", iso(comment.at))

    def may_label(repo: FakeRepo) -> bool:
        return bool(g.login in repo.writers or g.login.endswith("[bot]"))

    @github.app.get(f"{github.prefix}/repositories/0/issues/<int:number>")
    def transferred(number: int) -> Json:
        elsewhere = FakeRepo("other/place", 0, github.clock.now, lambda *_: None)
        return show(elsewhere, FakeIssue(number, "DISABLED test_moved (__main__.Elsewhere)", "", "ghost", 0, 0))

    @github.route("GET", "/issues", "issues")
    def list_issues(repo: FakeRepo) -> Response:
        state, since = request.args.get("state", "open"), read_time(request.args.get("since", "1970-01-01"))
        found = [
            i for i in repo.all_issues.values() if not i.fate and state in ("all", i.state) and i.updated_at >= since
        ]
        key = f"{request.args.get('sort', 'created')}_at"
        found.sort(key=lambda i: (int(getattr(i, key)), i.number), reverse=request.args.get("direction") != "asc")
        return github.paged(found, lambda issue: show(repo, issue))

    @github.route("POST", "/issues", "issues")
    def create_issue(repo: FakeRepo) -> tuple[Json, int]:
        if not repo.has_issues:
            refuse(410, "Issues are disabled for this repo")
        fields = _fields("title")
        issue = repo.open_issue(fields["title"].strip(), fields.get("body"), g.login)
        issue.labels = fields.get("labels", []) if may_label(repo) else []
        return show(repo, issue), 201

    @github.route("GET", "/issues/<int:number>", "issues")
    def get_issue(repo: FakeRepo, number: int) -> Json:
        return show(repo, find(repo, number))

    @github.route("PATCH", "/issues/<int:number>", "issues")
    def update_issue(repo: FakeRepo, number: int) -> Json:
        issue, fields = find(repo, number), _fields()
        if issue.author != g.login and not may_label(repo):
            refuse(403, "Must have push access to edit this issue")
        if edits := {key: fields[key] for key in ("title", "body", "labels") if key in fields}:
            repo.edit(number, **edits)
        repo.set_state(number, fields.get("state", issue.state), g.login, fields.get("state_reason"))
        return show(repo, issue)

    @github.route("POST", "/issues/<int:number>/labels", "issues")
    def add_labels(repo: FakeRepo, number: int) -> list[Json]:
        issue = find(repo, number)
        if not may_label(repo):
            refuse(403, "Must have push access to label")
        repo.edit(number, labels=list(dict.fromkeys(issue.labels + _fields()["labels"])))
        return [shapes.label(github.api, name) for name in issue.labels]

    @github.route("DELETE", "/issues/<int:number>/labels/<label>", "issues")
    def remove_label(repo: FakeRepo, number: int, label: str) -> list[Json]:
        issue = find(repo, number)
        if label not in issue.labels:
            refuse(404, "Label does not exist")
        repo.edit(number, labels=[name for name in issue.labels if name != label])
        return [shapes.label(github.api, name) for name in issue.labels]

    @github.route("GET", "/issues/<int:number>/comments", "issues")
    def list_comments(repo: FakeRepo, number: int) -> Response:
        return github.paged(find(repo, number).comments, show_comment)

    @github.route("POST", "/issues/<int:number>/comments", "issues")
    def add_comment(repo: FakeRepo, number: int) -> tuple[Json, int]:
        issue = find(repo, number)
        if issue.pull and github.permissions.get("pull_requests") != "write":
            refuse(403, "Resource not accessible by integration")
        issue.comments.append(FakeComment(next(comment_ids), g.login, _fields("body")["body"], github.clock.now()))
        issue.updated_at = github.clock.now()
        return show_comment(issue.comments[-1]), 201

    @github.route("PATCH", "/issues/comments/<int:comment_id>", "issues")
    def edit_comment(repo: FakeRepo, comment_id: int) -> Json:
        comments = (c for issue in repo.all_issues.values() if not issue.fate for c in issue.comments)
        comment = next((c for c in comments if c.id == comment_id), None) or refuse(404, "Not Found")
        comment.body = _fields("body")["body"]
        return show_comment(comment)

    @github.route("GET", "/contents/<path:path>", "contents")
    def read_file(repo: FakeRepo, path: str) -> Response:
        if "raw" not in request.headers.get("Accept", ""):
            refuse(415, "This stand-in serves only raw files")
        return Response(repo.files[path], mimetype="text/plain") if path in repo.files else refuse(404, "Not Found")
