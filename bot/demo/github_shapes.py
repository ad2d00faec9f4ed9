"""The fields that GitHub's published description requires in its answers."""

from bot.demo.standin import Json

_USER_LINKS = "avatar html followers following gists starred subscriptions organizations repos events received_events"
_REPO_LINKS = """archive assignees blobs branches collaborators comments commits compare contents contributors
    deployments downloads events forks git_commits git_refs git_tags hooks issue_comment issue_events issues keys
    labels languages merges milestones notifications pulls releases stargazers statuses subscribers subscription
    tags teams trees git ssh clone svn mirror"""
_REPO_COUNTS = "forks forks_count stargazers_count watchers watchers_count size open_issues open_issues_count"
_LONG_AGO = "2020-01-01T00:00:00Z"


def links(url: str, names: str) -> Json:
    return {"url": url} | {f"{name}_url": f"{url}/{name}" for name in names.split()}


def blank(names: str, value: object = None) -> Json:
    return dict.fromkeys(names.split(), value)


def user(base: str, login: str) -> Json:
    kind = "Bot" if login.endswith("[bot]") else "User"
    about = {"login": login, "id": 1, "node_id": "U", "type": kind, "site_admin": False, "gravatar_id": ""}
    return about | links(f"{base}/users/{login}", _USER_LINKS)


def profile(base: str, login: str) -> Json:
    counts = blank("public_repos public_gists followers following", 0) | blank("created_at updated_at", _LONG_AGO)
    return user(base, login) | counts | blank("name company blog location email hireable bio")


def repository(base: str, name: str, repo_id: int) -> Json:
    owner, _, short = name.partition("/")
    return (
        links(f"{base}/repos/{name}", _REPO_LINKS)
        | {"id": repo_id, "node_id": "R", "name": short, "full_name": name, "owner": user(base, owner)}
        | {"html_url": f"{base}/{name}", "has_issues": True}
        | blank(f"{_REPO_COUNTS} network_count subscribers_count", 0)
        | blank("private fork archived disabled has_projects has_wiki has_pages has_discussions", False)
        | blank("created_at updated_at pushed_at", _LONG_AGO)
        | blank("description homepage language license")
    )


def app(base: str, slug: str) -> Json:
    about = {"id": 1, "node_id": "A", "slug": slug, "name": slug, "owner": user(base, "acme"), "description": None}
    dates = blank("created_at updated_at", _LONG_AGO)
    return about | dates | links(base, "external html") | {"permissions": {}, "events": []}


def installation(base: str, slug: str) -> Json:
    return (
        links(base, "access_tokens repositories html")
        | {"id": 7, "app_id": 1, "app_slug": slug, "target_id": 1, "target_type": "Organization", "events": []}
        | {"repository_selection": "all", "permissions": {}}
        | blank("account single_file_name suspended_by suspended_at")
        | blank("created_at updated_at", _LONG_AGO)
    )


def label(base: str, name: str) -> Json:
    return {
        "id": 1,
        "node_id": "L",
        "url": base,
        "name": name,
        "color": "ededed",
        "default": False,
        "description": None,
    } | blank("archived_at archived_by")
