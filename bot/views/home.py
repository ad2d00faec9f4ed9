"""The Home tab."""

from collections import defaultdict

from bot.automation import pausing
from bot.core.context import Repo
from bot.messages import home as say
from bot.rules.disables.changes import Actor
from bot.rules.verdicts.verdict import RECENT
from bot.views import lists
from flakeward_ci.platforms import applies
from storage import reports, rounds, verdicts


def home(repo: Repo, actor: Actor) -> say.Home:
    quarantines = lists.disabled(repo, lists.Filter(repo, actor, ""))
    mine = lists.Filter(repo, actor, "mine")
    counts = verdicts.counts(repo.db, repo.id, repo.now() - RECENT)
    last_runs: defaultdict[str, float] = defaultdict(float)
    for config in reports.configs(repo.db, repo.id).values():
        if not config.isolated and (last := rounds.span(repo.db, config.id)[1]):
            last_runs[config.platform] = max(last_runs[config.platform], last)
    platforms = [
        say.Health(
            platform,
            counts.get((platform, "broken"), 0),
            counts.get((platform, "flaky"), 0),
            sum(
                quarantine.issue.kind == "tests" and applies(quarantine.entry.platforms, [platform])
                for quarantine in quarantines
            ),
            last,
        )
        for platform, last in sorted(last_runs.items())
    ]
    set_up = say.SetUp(
        github=bool(repo.state.synced_at),
        reports=bool(reports.newest_at(repo.db, repo.id)),
        trunk=bool(platforms),
        list_read=bool(repo.state.list_read_at),
    )
    my_flaky = lists.costliest(repo, mine)
    return say.Home(
        repo=repo.name,
        other_repos=[other.name for other in repo.bot.repos if other is not repo],
        set_up=set_up,
        obstacle=pausing.why_not_automatic(repo),
        platforms=platforms,
        quarantines=quarantines,
        my_quarantines=lists.disabled(repo, mine),
        my_flaky=[lists.flaky_details(repo, test_id) for test_id in my_flaky[: say.SHOWN]],
        my_flaky_total=len(my_flaky),
    )
