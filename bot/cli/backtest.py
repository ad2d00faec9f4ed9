"""`flakeward backtest`."""

import json
from collections import Counter
from datetime import UTC, datetime

import click

from bot.cli.opening import open_bot
from flakeward_ci.options import repo_option


@click.command()
@repo_option
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object for each decision.")
def backtest(repo: str | None, as_json: bool) -> None:
    """Show what flakeward would have done over the stored history. Changes nothing."""
    from bot.automation.backtest import backtest as replay
    from bot.messages import words
    from bot.messages.judgement import reason
    from flakeward_ci.errors import printable

    actions: Counter[str] = Counter()
    row = "{:<22}{:<9}{:<18}{}".format
    for at, decision in replay(open_bot().repo(repo)):
        test, why = decision.test, reason(decision, 1)
        if as_json:
            when = {"at": datetime.fromtimestamp(at, UTC).isoformat(), "action": decision.action}
            click.echo(json.dumps(when | test.selector._asdict() | {"platforms": decision.platforms, "reason": why}))
            continue
        if not actions:
            click.echo(row("WHEN", "ACTION", "PLATFORMS ", "TEST, AND WHY"))
        actions[decision.action] += 1
        click.echo(
            printable(row(words.moment(at), decision.action, f"{','.join(decision.platforms) or 'all'} ", test.label))
        )
        click.echo(printable(row("", "", "", why)))
    if not as_json:
        counts = (words.count(actions[key], noun) for key, noun in _NOUNS.items())
        click.echo(f"It would have made {words.listed(counts)}.")


_NOUNS = {"disable": "disable", "enable": "enable", "broken": "breakage report"}
