"""What people type and paste."""

import contextlib

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bot.demo.stage import USER
from bot.rules import names
from bot.rules.commands.grammar import phrases
from bot.rules.durations import DAY, read_duration
from bot.slack.typed import as_typed
from flakeward_ci.identity import Selector, Test, cleaned
from flakeward_ci.refusal import Refused
from tests.support.reports import LEAK, STEADY, flaked, numbered, passed

NODE_ID = f"{LEAK.file}::{LEAK.suite}::{LEAK.name}"
AWKWARD = [
    Test("works on linux", "Shell"),
    Test("waits for 3d printers because they are slow", "Shop"),
    Test('test it\'s "a<b" & more --fast', "Shop"),
    Test("job runs", "Queue"),
    Test("test_size[2 * 3]", "test_a", "test_a.py"),
]


def send_raw(world, command, text):
    """As Slack itself delivers it, with its links and entities."""
    payload = world.user().command_payload(command) | {"text": text}
    world.send("slash_commands", payload)
    world.settle()


def test_every_spelling_finds_the_test(world):
    world.ci(passed(LEAK), passed(STEADY))
    world.say(f"/disable {LEAK.name} on mac")
    link = f"{world.github.url}/acme/engine/issues/1"
    for typed in [
        LEAK.label,
        f"DISABLED {LEAK.label} #1",
        "#1",
        "1",
        f"<{link}>",
        f"<{link}#issuecomment-5|the issue>",
        NODE_ID,
        f"FAILED {NODE_ID} - AssertionError: no",
        f"{NODE_ID} FAILED [ 5%]",
        f"FAIL: {LEAK.name} (__main__.{LEAK.suite}.{LEAK.name})",
        f"<http://test_aotdispatch.py|test_aotdispatch.py>::{LEAK.suite}::{LEAK.name}",
        f"{LEAK.suite}.{LEAK.name}",
        f"test.functorch.test_aotdispatch.{LEAK.suite}.{LEAK.name}",
        f"`{LEAK.name}`",
        f"```{LEAK.name}```",
        f"*{LEAK.name}*",
        f"“{LEAK.name}”",
        f"TEST\xa0{LEAK.name.upper()}\u200b ",
        f"{LEAK.name} (main.{LEAK.suite})",
        f"{LEAK.name} (*main*.{LEAK.suite})",
        f"{LEAK.name} (_main_.{LEAK.suite})",
    ]:
        send_raw(world, "/disable", f"{typed}\xa0ON  ROCm")
        assert world.disabled() == {LEAK.name: ["mac", "rocm"]}, typed
        world.say(f"/enable {LEAK.name} on rocm")


def test_names_that_look_like_clauses(world):
    world.ci(*map(passed, AWKWARD))
    for test in AWKWARD:
        world.say(f"/disable {test.name} on win for 2d because it is on fire")
    assert world.disabled() == {test.name: ["win"] for test in AWKWARD}
    assert "Why: it is on fire" in world.last_post
    world.say("/enable test it’s “a<b” & more —fast")
    world.say("/enable works on linux")
    assert len(world.disabled()) == len(AWKWARD) - 2


def test_a_command_that_reads_two_ways_asks(world):
    world.ci(passed(Test("works", "Shell")), passed(AWKWARD[0]))
    offer = world.say("/disable works on linux")
    assert "[Disable]" in offer and "[Disable on linux]" in offer and world.disabled() == {}


def test_a_pasted_error_cannot_hide_a_mistyped_platform(world):
    world.ci(passed(LEAK))
    assert "not a platform" in world.say(f"/disable FAILED {NODE_ID} - boom on rcom") and world.disabled() == {}


@pytest.mark.parametrize("others", [0, 900], ids=["few tests", "many tests"])
def test_slips_offer_the_nearest(world, others):
    world.ci(passed(LEAK), *map(passed, numbered(others)))
    for typed in (
        "test_mem_leek_from_save_for_bw",
        "test_memleak_from_save",
        "mem_laek",
        "leak_from_sa",
        "AOTAutograd",
    ):
        assert LEAK.name in world.say(f"/disable {typed}"), typed
    assert "Check the spelling" in world.say("/flaky status zebra") and world.disabled() == {}


def test_a_name_without_parameters_covers_them_all(world):
    first, second = (Test(f"test_size[{size}]", "test_a", "test_a.py") for size in (1, 2))
    world.ci(flaked(first), passed(second))
    world.say("/disable test_size")
    assert world.disabled() == {"test_size": []} and "skipped on all platforms" in world.say(
        "/flaky status test_size[2]"
    )
    assert "test_size (__main__.test_a) is listed" in world.say("/enable test_size[2]")


def test_a_pattern_previews_and_asks_first(world):
    world.ci(*map(passed, numbered(120)))
    assert "over 100 tests" in world.say("/disable test_case*")
    preview = world.say("/disable TEST_case_*19 on win")
    assert "matches 2 tests" in preview and world.disabled() == {}
    world.press(preview, "Disable 2 tests on win")
    assert world.disabled() == {"test_case_019": ["win"], "test_case_119": ["win"]}


def test_the_form(world):
    world.ci(passed(LEAK), passed(STEADY))
    user = world.user()
    assert world.say("/disable") is None
    [option] = user.search("test", "mem_leak")
    assert user.submit({"test": {"selected_option": {"value": "1:0"}}}).keys() == {"test"}
    chosen = {"platforms": {"selected_options": [{"value": "rocm"}]}, "mode": {"selected_option": {"value": "mute"}}}
    chosen |= {"length": {"selected_option": {"value": str(DAY)}}, "reason": {"value": "leaks"}}
    world.clock.sleep(3600)
    assert user.submit({"test": {"selected_option": option}} | chosen) == {}
    world.settle()
    [entry] = world.get_list().json()["tests"]
    assert (entry["name"], entry["platforms"], entry["mode"]) == (LEAK.name, ["rocm"], "mute") and entry["expires"]
    assert "Why: leaks" in world.channel(f"D{USER}")[0], "the reply address had expired"


def test_the_shortcut_finds_the_tests_in_any_message(world):
    world.ci(
        flaked(LEAK),
        passed(STEADY),
        passed(LEAK._replace(suite="TestTwin")),
        passed(Test("is", "S")),
        passed(AWKWARD[0]),
    )
    found = world.point_at(
        text=f"is {LEAK.label} red? and `works on linux`", attachments=[{"text": f"({STEADY.name})."}]
    )
    assert "names 3 tests" in found and "TestTwin" not in found
    world.press(found, "Disable on rocm")
    assert world.disabled() == {LEAK.name: ["rocm"]} and "names no test" in world.point_at(text="lunch?")


def test_command_names_are_configurable(stopped):
    world = stopped.start('[commands]\ndisable = "/ci-off"\nflaky = "/ci"')
    world.ci(passed(LEAK))
    world.say(f"/ci-off {LEAK.name}")
    assert (
        world.disabled() == {LEAK.name: []}
        and "/ci status X" in world.say("/ci")
        and "/flaky" not in world.say("/ci help")
    )


@pytest.mark.parametrize(("text", "hours"), [("3d", 72), ("12 Hours", 12), ("a week", 168), ("1.5d", 36), ("30m", 0.5)])
def test_durations(text, hours):
    assert read_duration(text) == hours * 3600


WORDS = [
    " on ",
    " for ",
    " because ",
    "rocm",
    "3d",
    "test",
    "::",
    "(",
    ")",
    ".",
    "`",
    "<",
    "|",
    ">",
    "a.py",
    " - ",
    "*",
]
anything = st.lists(st.sampled_from(WORDS) | st.text(max_size=3), max_size=12).map("".join)


@given(anything.map(str.strip).filter(lambda name: name and not name.endswith(",")), anything)
def test_any_name_is_one_reading_of_its_command(name, reason):
    assert (name, "rocm", "3d", reason.strip()) in phrases(f"{name} on rocm for 3d because {reason}".strip())
    assert names.readings(name)[0] == cleaned(Selector(name))


@given(anything)
@example("a.py::::")
@example("a.py::TestA::")
def test_nothing_typed_crashes_the_grammar(text):
    for phrase in phrases(as_typed(text)):
        assert all(reading.name for reading in names.readings(phrase.name))
        assert names.best_guess(phrase.name).name or not phrase.name.strip()
        with contextlib.suppress(Refused):
            read_duration(phrase.duration)
