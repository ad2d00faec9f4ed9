"""What the GitHub stand-in holds, and what people can do to it."""

from collections.abc import Callable
from dataclasses import dataclass, field

from bot.demo.standin import Json


@dataclass
class FakeComment:
    id: int
    author: str
    body: str
    at: float


@dataclass
class FakeIssue:
    number: int
    title: str
    body: str | None
    author: str
    created_at: float
    updated_at: float
    labels: list[str] = field(default_factory=list)
    state: str = "open"
    state_reason: str | None = None
    closed_by: str = ""
    comments: list[FakeComment] = field(default_factory=list)
    fate: str = ""  # "deleted" or "transferred".
    pull: Json | None = None


@dataclass
class FakeRepo:
    name: str
    id: int
    now: Callable[[], float]
    notify: Callable[[str, Json], None]
    default_branch: str = "main"
    writers: set[str] = field(default_factory=set)
    admins: set[str] = field(default_factory=set)
    all_issues: dict[int, FakeIssue] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    has_issues: bool = True

    @property
    def issues(self) -> list[FakeIssue]:
        return [issue for issue in list(self.all_issues.values()) if not issue.fate and not issue.pull]

    def open_issue(self, title: str, body: str | None, author: str, pull: Json | None = None) -> FakeIssue:
        number = len(self.all_issues) + 1
        issue = self.all_issues[number] = FakeIssue(number, title, body, author, self.now(), self.now(), pull=pull)
        self.touch(issue, "opened")
        return issue

    def edit(self, number: int, **fields: object) -> None:
        vars(self.all_issues[number]).update(fields)
        self.touch(self.all_issues[number], "edited")

    def set_state(self, number: int, state: str, by: str, reason: str | None = None) -> None:
        issue = self.all_issues[number]
        if issue.state != state:
            issue.state, issue.closed_by = state, by if state == "closed" else ""
            issue.state_reason = (reason or "completed") if state == "closed" else "reopened"
            self.touch(issue, "closed" if state == "closed" else "reopened")

    def remove(self, number: int, fate: str) -> None:
        self.all_issues[number].fate = fate
        self.touch(self.all_issues[number], fate)

    def touch(self, issue: FakeIssue, action: str) -> None:
        issue.updated_at = self.now()
        event, key = ("pull_request", "pull_request") if issue.pull else ("issues", "issue")
        about = {"number": issue.number, "title": issue.title}
        self.notify(event, {"action": action, key: about, "repository": {"full_name": self.name}})
