"""The manual names everything that there is, and its examples work."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from bot.cli.main import main
from bot.commands.answering import SUBCOMMANDS
from bot.core import settings
from bot.rules.jobs.job import FIELDS

ROOT = Path(__file__).parent.parent


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def examples(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)


def rows(name):
    """The page's table rows, by each piece of code in their first cell. A passing mention explains nothing."""
    found = re.findall(r"^\|(.*?)\|(.*)", page(name), re.MULTILINE)
    return {code: rest for first, rest in found for code in re.findall(r"`(.+?)`", first)}


def words_after(command, usages):
    return {match[1] for usage in usages if (match := re.match(rf"{command} ([\w-]+)", usage))}


def test_every_command_is_documented():
    assert words_after("/flaky", rows("commands")) == set(SUBCOMMANDS)
    assert words_after("flakeward", rows("commands")) == set(main.commands)


def test_help_names_every_command(cli):
    # /disable and /enable stand for the subcommands of the same names.
    named = re.findall(r"/(?:flaky )?([\w-]+)", cli("say", "/flaky help").stdout)
    assert set(SUBCOMMANDS) - set(named) - {"help"} == set()


def test_every_setting_and_field_is_documented():
    documented = rows("settings")
    assert set(settings.RepoSettings.__struct_fields__) - set(documented) == set()
    for row, table in [("digests", settings.Digest), ("commands", settings.CommandNames)]:
        assert [key for key in table.__struct_fields__ if f"`{key}`" not in documented[row]] == []
    source = "".join(file.read_text() for file in (ROOT / "bot").rglob("*.py"))
    variables = set(re.findall(r'"((?:FLAKEWARD|SLACK|GITHUB)_[A-Z_]+|PORT)"', source))
    assert variables - set(documented) == set()
    assert set(FIELDS) - set(rows("http")) == set()


def test_the_example_settings_load(tmp_path):
    (file := tmp_path / "flakeward.toml").write_text(examples("settings", "toml")[0])
    loaded = settings.load_settings({"FLAKEWARD_CONFIG": str(file), "FLAKEWARD_REPO": "acme/engine"})
    assert [repo.channel for repo in loaded.repos.values()] == ["#flaky-tests", "#web-ci"]


def test_links_lead_somewhere():
    for file in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        targets = re.findall(r"\]\(([^):#]+)(?:#[^)]*)?\)", file.read_text())
        assert [target for target in targets if not (file.parent / target).exists()] == [], file


@pytest.mark.skipif(not shutil.which("actionlint"), reason="no actionlint on PATH")
@pytest.mark.parametrize("workflow", examples("ci", "yaml"), ids=lambda text: text.partition("\n")[0])
def test_the_workflows_pass_actionlint(workflow):
    done = subprocess.run(["actionlint", "-"], input=workflow, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
