"""The answer to `/flaky help`."""

from bot.messages.parts import Bold, Code, Message, Note, line, message

COMMANDS = {
    "{disable} X on rocm, win for 3d because …": "skip a test; only X is needed",
    "{disable}": "do so in a form",
    "{enable} X on rocm": "run it again",
    "{flaky} mute X": "keep running it, and excuse a failure if a retry passes",
    "{disable} job J": "skip a whole CI job; {enable} job J brings it back",
    "{flaky} unstable J": "let a job run without blocking",
    "{flaky} status X": "is it flaky, broken or disabled, and since when",
    "{flaky} why 123": "is this pull request, or this run, red because of me?",
    "{flaky} skips rocm": "tests that are skipped in their source on some platforms",
    "{flaky} list": "what is disabled; add a platform, @owner or mine to filter this, top and log",
    "{flaky} top": "the flaky tests that cost most",
    "{flaky} log": "who changed what, and why",
    "{flaky} home": "the overview on the app's Home tab",
    "{flaky} digest": "the news since the last digest",
    "{flaky} pause": "stop automatic changes, until {flaky} resume",
    "{flaky} confirm": "old issues that wait for a maintainer's word",
    "{flaky} doctor": "check the set-up",
}


def help_message(names: dict[str, str], platforms: tuple[str, ...], repos: list[str]) -> Message:
    elsewhere = f" Add “in owner/name” for another repository: {', '.join(repos)}." if len(repos) > 1 else ""
    return message(
        line(Bold("What you can type")),
        (line(Code(usage.format(**names)), " " + purpose.format(**names)) for usage, purpose in COMMANDS.items()),
        Note(
            "X is a test's name or a part of it, a pytest id, or an issue's title, number or link. "
            f"Platforms: {', '.join(platforms)}.{elsewhere}"
        ),
    )
