"""The manual names everything that there is, and its examples work."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from bot.cli.main import main
from bot.commands.answering import SUBCOMMANDS
from bot.core import settings
from bot.messages.help import COMMANDS
from bot.rules.jobs.job import FIELDS

ROOT = Path(__file__).parent.parent


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def examples(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)


def test_every_command_is_documented():
    wanted = [f"`/flaky {word}" for word in SUBCOMMANDS] + [f"`flakeward {name}" for name in main.commands]
    assert [text for text in wanted if text not in page("commands")] == []
    assert [word for word in SUBCOMMANDS if word != "help" and word not in str(COMMANDS)] == []


def test_every_setting_and_field_is_documented():
    tables = (settings.RepoSettings, settings.Digest, settings.CommandNames)
    assert [key for table in tables for key in table.__struct_fields__ if f"`{key}`" not in page("settings")] == []
    source = "".join(file.read_text() for file in (ROOT / "bot").rglob("*.py"))
    variables = set(re.findall(r'"((?:FLAKEWARD|SLACK|GITHUB)_[A-Z_]+)"', source))
    assert [name for name in variables if f"`{name}`" not in page("settings")] == []
    assert [field for field in FIELDS if f"`{field}`" not in page("http")] == []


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
