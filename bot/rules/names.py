"""The ways people write a test's name."""

import re

from flakeward_ci.identity import Test, clean_path, from_node_id, is_python, locate_python

# Slack may take the underscores of __main__ for formatting.
_MAIN = re.compile(r"^[_*]*main[_*]*\. ?")
_PREFIX = re.compile(r"^(?:DISABLED|FAILED|FAIL|ERROR|RERUN|FLAKY):? +(?:\[[\d.]+s\] +)?", re.IGNORECASE)
_GO_FAILURE = re.compile(r"--- FAIL: (\S+)")
_QUOTES = "`'\"‘’“”"


def from_label(text: str) -> Test | None:
    """The test in `name (suite)`, as issue titles and unittest write it."""
    text = text.strip()
    name, found, suite = text.rpartition(" (__main__.")
    if found:
        suite = suite.removesuffix(")") if suite.count(")") > suite.count("(") else suite
    elif match := re.fullmatch(r"(.+?) ?\(([^()]+)\)", text, re.DOTALL):
        name, suite = match[1], _MAIN.sub("", match[2].strip())
    name, suite = name.strip(), suite.strip()
    # Since Python 3.11, unittest repeats the name after the class.
    return Test(name, suite.removesuffix(f".{name}")) if name and suite else None


def from_path(text: str) -> Test | None:
    """The test in a pytest node id."""
    test = from_node_id(text)
    return test if test.name and re.match(r"\S+\.py::\S", text) else None


def readings(typed: str) -> list[Test]:
    """Every test that the text may mean, most literal first. Only the known tests can tell which is right."""
    texts = [typed, unquote(typed)]
    texts.append(re.sub(r"^\*([^*]+)\*$", r"\1", texts[-1]))  # Pasted in bold.
    texts.append(unquote(_PREFIX.sub("", texts[-1])))
    texts.append(texts[-1].translate(str.maketrans({"‘": "'", "’": "'", "“": '"', "”": '"', "—": "--"})))
    texts.append(re.sub(r" #\d+$", "", texts[-1]))  # GitHub shows the number after the title.
    if "::" in texts[-1]:
        # pytest follows the id with " - error" in its summary, and with "FAILED [ 5%]" as it runs.
        texts += [texts[-1][: end.start()] for end in re.finditer(r" - | FAILED| ERROR| RERUN", texts[-1])][:5]
    if go := _GO_FAILURE.match(texts[-1]):
        texts.append(go[1])
    found = [test for text in dict.fromkeys(texts) if text for test in _readings_of(text)]
    return list(dict.fromkeys(found))


def unquote(text: str) -> str:
    text = text.strip()
    while len(text) > 2 and text[0] in _QUOTES and text[-1] in _QUOTES:
        text = text[1:-1].strip()
    return text


def _readings_of(text: str) -> list[Test]:
    found = [Test(text), from_path(text), from_label(text)]
    # Either part may hold the separator, so each place is a candidate.
    for separator in list(re.finditer(r"::|[.#]| [>›] ", text))[:20]:
        suite, name = _MAIN.sub("", text[: separator.start()]), text[separator.end() :]
        if suite and name:
            found.append(Test(name, suite))
    return [test for test in found if test]


def best_guess(typed: str) -> Test:
    """The likeliest reading of a name that no report has held."""
    text = unquote(_PREFIX.sub("", unquote(typed)))
    dotted = re.fullmatch(r"([\w.]+)\.(\w+(?:\[.*\])?)", text)
    if test := from_path(re.sub(r" - .*", "", text)) or (from_label(text) if " (" in text else None):
        return test
    if dotted and is_python(dotted[1], ""):
        return Test(dotted[2], *locate_python(dotted[1], ""))
    return Test(dotted[2], dotted[1]) if dotted else Test(text)


def fits(typed: Test, known: Test) -> bool:
    """Whether a reading can mean this test. People leave out folders and packages, and ignore letter case."""
    if typed.name.lower() not in (known.name.lower(), known.family.lower()):
        return False
    if typed.file and known.file:
        shorter, longer = sorted((clean_path(typed.file).lower(), known.file.lower()), key=len)
        if not f"/{longer}".endswith(f"/{shorter}"):
            return False
    if not typed.suite:
        return True
    module = known.file.removesuffix(".py").replace("/", ".")
    whole = [known.suite, f"{module}.{known.suite}", f"test.{module}.{known.suite}"]
    return any(f".{path}".lower().endswith(f".{typed.suite}".lower()) for path in whole)
