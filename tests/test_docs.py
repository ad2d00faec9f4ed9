"""The manual names everything that there is, and its examples work."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from bot.cli.main import main
from bot.commands.answering import SUBCOMMANDS
from bot.core import settings
from bot.rules.jobs.job import FIELDS
from flakeward_ci.environment import OVERRIDES
from tests.support.reports import LEAK, flaked

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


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


def test_every_variable_that_ci_reads_is_documented():
    source = "".join(file.read_text() for file in (ROOT / "plugin/flakeward_ci").rglob("*.py"))
    variables = {*re.findall(r'"(FLAKEWARD_[A-Z_]+)"', source), *(f"FLAKEWARD_{key.upper()}" for key in OVERRIDES)}
    assert variables - set(rows("ci")) == set()


def test_the_example_list_has_the_real_keys_and_each_is_documented(world):
    world.ci(flaked(LEAK))
    world.say(f"/flaky mute {LEAK.name}")
    real, shown = world.get_list().json(), json.loads(examples("http", "json")[1])
    assert (shown.keys(), shown["tests"][0].keys()) == (real.keys(), real["tests"][0].keys())
    assert {*real, *real["tests"][0]} - set(rows("http")) == set()


def test_the_example_titles_can_be_read(cli):
    titles = [title for name in ("identity", "pytorch") for title in rows(name) if title.startswith("DISABLED ")]
    titles.remove("DISABLED MULTIPLE …")  # It needs a body.
    issues = "\n".join(json.dumps({"title": title, "body": ""}) for title in titles)
    kinds = [json.loads(line)["kind"] for line in cli("read-issue", stdin=issues).stdout.splitlines()]
    assert kinds == ["job" if " / " in title else "tests" for title in titles]


def anchors(file):
    headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("file", PAGES, ids=lambda file: file.name)
def test_links_lead_somewhere(file):
    for path, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", file.read_text()):
        target = file.parent / path if path else file
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@pytest.mark.parametrize("file", PAGES, ids=lambda file: file.name)
def test_the_source_paths_exist(file):
    # The identity page's tests/ paths are those of an imagined project.
    folders = "bot|storage|plugin" if file.stem == "identity" else "bot|storage|plugin|tests"
    paths = re.findall(rf"[` ]((?:{folders})/[\w/.]*\w)", file.read_text())
    assert [path for path in paths if not (ROOT / path).exists()] == []


@pytest.mark.skipif(not shutil.which("actionlint"), reason="no actionlint on PATH")
@pytest.mark.parametrize("workflow", examples("ci", "yaml"), ids=lambda text: text.partition("\n")[0])
def test_the_workflows_pass_actionlint(workflow):
    done = subprocess.run(["actionlint", "-"], input=workflow, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
