"""The ways people write a test's name."""

import re

from flakeward_ci.identity import Selector, Test, cleaned, dotted, family, gives_only_a_file
from flakeward_ci.python_names import from_node_id, is_python, locate_python
from flakeward_ci.spelling import clean_path, is_file_name

# Slack may take the underscores of __main__ for formatting.
_MAIN = re.compile(r"^[_*]*main[_*]*\. ?")
_PREFIX = re.compile(r"^(?:DISABLED|FAILED|FAIL|ERROR|RERUN|FLAKY):? +(?:\[[\d.]+s\] +)?", re.IGNORECASE)
_GO_FAILURE = re.compile(r"--- FAIL: (\S+)")
_QUOTES = "`'\"‘’“”"


def from_label(text: str) -> Selector | None:
    """Parses `name (suite)`, as issue titles and unittest write it. Returns None for any other text."""
    text = text.strip()
    name, found, suite = text.rpartition(" (__main__.")
    if found:
        suite = suite.removesuffix(")") if suite.count(")") > suite.count("(") else suite
    elif match := re.fullmatch(r"(.+?) ?\(([^()]+)\)", text, re.DOTALL):
        name, suite = match[1], _MAIN.sub("", match[2].strip())
    name, suite = name.strip(), suite.strip()
    if name == "*" and suite:
        return Selector("", suite)
    # Since Python 3.11, unittest repeats the name after the class.
    return Selector(name, suite.removesuffix(f".{name}")) if name and suite else None


def from_path(text: str) -> Selector | None:
    """Parses a pytest node id, which may stop at a class or a file. Returns None for any other text."""
    path, *parts = text.split("::")
    if not is_file_name(path) or path != "".join(path.split()) or not all(part[:1].strip() for part in parts):
        return None
    if not parts or (path.endswith(".py") and all(part.isidentifier() and part[0].isupper() for part in parts)):
        return Selector("", ".".join(parts), clean_path(path))
    return from_node_id(text).selector


def readings(typed: str) -> list[Selector]:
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
    found = [cleaned(test) for text in dict.fromkeys(texts) if text for test in _readings_of(text)]
    # pytest escapes what is not ASCII in a parameter, and jest-junit puts a space before a test that is in no group.
    found += [t._replace(name=t.name.encode("unicode_escape").decode()) for t in found if not t.name.isascii()]
    found.append(Selector(f" {unquote(typed)}"))
    return list(dict.fromkeys(found))


def unquote(text: str) -> str:
    text = text.strip()
    while len(text) > 2 and text[0] in _QUOTES and text[-1] in _QUOTES:
        text = text[1:-1].strip()
    return text


def _readings_of(text: str) -> list[Selector]:
    found = [Selector(text), from_path(text), from_label(text)]
    # A suite or a name may itself contain the separator, so try splitting at each one.
    for separator in list(re.finditer(r"::|[.#]| [>›] ", text))[:20]:
        suite, name = _MAIN.sub("", text[: separator.start()]), text[separator.end() :]
        if suite and name:
            found.append(Selector(name, suite))
    return [test for test in found if test and test.name]


def best_guess(typed: str) -> Selector:
    """Returns the likeliest reading of a name that has not appeared in any report."""
    text = unquote(_PREFIX.sub("", unquote(typed)))
    parts = re.fullmatch(r"([\w.]+)\.(\w+(?:\[.*\])?)", text)
    if test := from_path(re.sub(r" - .*", "", text)) or (from_label(text) if " (" in text else None):
        return test
    if parts and is_python(parts[1], ""):
        return Selector(parts[2], *locate_python(parts[1], ""))
    return Selector(parts[2], parts[1]) if parts else Selector(text)


def fits(typed: Selector, known: Test) -> bool:
    """Whether a reading can mean this test. People leave out folders and packages, and ignore letter case."""
    if typed.name.lower() not in (known.name.lower(), family(known.name).lower()):
        return False
    # A longer path may be another package's. Only PyTorch's reports leave a folder out, which is test/.
    if typed.file and known.file and not f"/test/{known.file}".lower().endswith(f"/{clean_path(typed.file)}".lower()):
        return False
    if not typed.suite or (known.file and gives_only_a_file(typed.suite, typed.file)):
        return True
    if is_file_name(known.suite):  # cart.spec.ts is no short form of admin.cart.spec.ts.
        return f"/{known.suite}".lower().endswith(f"/{typed.suite}".lower()) or bool(typed.file and known.file)
    module = dotted(known.file)
    whole = [known.suite, f"{module}.{known.suite}", f"test.{module}.{known.suite}"]
    return any(f".{path}".lower().endswith(f".{typed.suite}".lower()) for path in whole)
