"""A `go test` or gotestsum command line: its flags, its filters and its packages."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import warnings
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ..identity import is_subtest, stem
from .patterns import literal

# From `go help build` and `go help testflag`. Any other flag is the test binary's.
_SWITCH = (
    "a|artifacts|asan|benchmem|buildvcs|c|cover|failfast|fullpath|json|linkshared|modcacherw|msan|n|race|short"
    "|trimpath|v|work|x"
)
_OPTION = (
    "C|(?:asm|gc|gccgo|ld)flags|bench|benchtime|blockprofilerate|buildmode|compiler|count|covermode|coverpkg|cpu|exec"
    "|fuzz|fuzzminimizetime|fuzztime|installsuffix|list|memprofilerate|mod|modfile|mutexprofilefraction|o|outputdir"
    "|overlay|p|parallel|pgo|pkgdir|(?:block|cover|cpu|mem|mutex)profile|run|shuffle|skip|tags|timeout|toolexec|trace|vet"
)
_CHOOSES_FILES = ("C", "asan", "compiler", "mod", "modfile", "msan", "overlay", "race", "tags")
_GOTESTSUM_SWITCH = (
    "--(?:debug|no-color|format-hivis|ignore-non-json-output-lines|(?:format|junitfile)-hide-[a-z-]+"
    "|rerun-fails(?:-run-root-test|-abort-on-data-race)?)"
)
_GOTESTSUM_OPTION = (
    "-f|--(?:format|format-icons|(?:hide|no)-summary|jsonfile|jsonfile-timing-events|junitfile|max-fails|packages"
    "|junitfile-(?:project-name|testcase-classname|testsuite-name)|post-run-command|rerun-fails-(?:max-failures|report))"
)


def pattern(name: str) -> str:
    """Go splits both a pattern and a name at every slash. A test's identity has "…" where its name has a pointer."""
    return "/".join(f"^{literal(part)}$" for part in name.split("/")).replace("…", "(…|0xc0[0-9a-f]{8})")


class Package:
    def __init__(self, path: str, folder: str, *files: str) -> None:
        self.path, self._files = path, [Path(folder, file) for file in files]

    def _source(self) -> str:
        return "\n".join(file.read_text("utf-8", "replace") for file in self._files if file.is_file())

    @cached_property
    def tests(self) -> set[str]:
        """The top-level tests. Reading them from source is far quicker than `go test -list`, which links."""
        return set(re.findall(r"func(?:\s|/\*.*?\*/)+((?:Test|Example|Fuzz)\w*)", self._source())) - {"TestMain"}

    def may_have_longer_sibling(self, name: str) -> bool:
        """Go cannot skip a subtest "api/v1" without its sibling "api/v1/users"."""
        if not (parts := name.split("/")[1:]):
            return False
        endings = "|".join(re.escape("/".join(parts[at:])).replace("_", "[ _]") for at in range(len(parts)))
        code = re.sub(r'import\s*(?:\([^)]*\)|".*")', "", self._source())
        return not is_subtest(f"{name}/x", name) or bool(re.search(f'["`](?:{endings})/', code))


class GoTest(NamedTuple):
    go: str
    flags: list[str]  # Go's own, each as one word.
    packages: list[str]
    rest: list[str]  # For the test binary.
    goflags: str = ""

    def value(self, name: str) -> str:
        """The flag's last value, here or in GOFLAGS. It is "true" for a switch that is on, and "" if it is not set."""
        defaults = map("".join, re.findall(r"""'([^']*)'|"([^"]*)"|(\S+)""", self.goflags))
        values = [value for flag, value in map(_flag, [*defaults, *self.flags]) if flag == name] or [""]
        if re.fullmatch(_SWITCH, name) and values[-1] in ("0", "f", "F", "false", "False", "FALSE"):
            return ""
        return "true" if values[-1] is None else values[-1]

    def words(self, flags: Sequence[str] = (), packages: Sequence[str] = ()) -> list[str]:
        """The command with JSON output, and with these flags and packages in place of the user's."""
        return [self.go, "test", *self.flags, "-json", *flags, *(packages or self.packages), *self.rest]

    def skip_flag(self, names: Collection[str]) -> list[str]:
        # The first alternative that matches decides, and `A/b` matches A, only to let it run. So parents go first.
        patterns = [pattern(name) for name in sorted(names, key=lambda name: (name.count("/"), name))]
        patterns.insert(sum("/" not in name for name in names), self.value("skip"))
        return [f"-skip={'|'.join(filter(None, patterns))}"] if names else []

    def selects(self, name: str) -> bool:
        """Whether the user's -run may select the test. Only a pattern that Python reads as Go does can rule it out."""
        run = self.value("run").replace(" ", "_")
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("error")  # Python only warns of a class such as [[:upper:]].
                if "/" not in run:
                    return bool(re.search(run, stem(name)))
                return any(all(map(re.search, one.split("/"), name.split("/"))) for one in run.split("|"))
        except (re.error, FutureWarning):
            return True

    @property
    def file_flags(self) -> list[str]:
        return [word for word in self.flags if _flag(word)[0] in _CHOOSES_FILES]

    def settings(self) -> tuple[int, str]:
        """Go's minor version, or 0, and GOFLAGS, which `go env -w` may have set."""
        folder = [word for word in self.flags if _flag(word)[0] == "C"]
        version, _, goflags = self._ask("env", *folder, "GOVERSION", "GOFLAGS").partition("\n")
        minor = re.search(r"go1\.(\d+)", version)
        return int(minor[1]) if minor else 0, goflags.strip() or self.goflags

    def list_packages(self, version: int) -> list[Package]:
        """The packages that the command tests, also those that do not load. There are none if Go cannot say."""
        form = "{{.ImportPath}}\t{{.Dir}}{{range .TestGoFiles}}\t{{.}}{{end}}{{range .XTestGoFiles}}\t{{.}}{{end}}"
        no_git = ["-buildvcs=false"] if version >= 18 else []  # Unlike `go test`, it would ask git about each program.
        listed = self._ask("list", *self.file_flags, *no_git, "-e", "-find", "-f", form, *self.packages)
        return [Package(*line.split("\t")) for line in listed.splitlines() if "\t" in line]

    def _ask(self, *words: str) -> str:
        if not (go := shutil.which(self.go)):
            return ""
        done = subprocess.run([go, *words], capture_output=True, encoding="utf-8", errors="replace", check=False)
        return "" if done.returncode else done.stdout


class Gotestsum(NamedTuple):
    words: list[str]  # Up to the arguments for `go test`.
    arguments: list[str]
    options: dict[str, str]

    def value(self, name: str) -> str:
        return self.options.get(f"--{name}", os.environ.get(f"GOTESTSUM_{name.upper()}", ""))

    def classname(self, package: str) -> str:
        form = self.options.get("--junitfile-testcase-classname")
        if form == "relative" and Path("go.mod").is_file():
            module = re.search(r'^\s*module\s+"?([^\s"]+)', Path("go.mod").read_text("utf-8", "replace"), re.MULTILINE)
            if module:
                return "." if package == module[1] else package.removeprefix(f"{module[1]}/")
        return package.rpartition("/")[2] if form == "short" else package


def parse(program: str, command: Sequence[str]) -> tuple[GoTest, Gotestsum | None] | None:
    """Returns None for any other command, and for one that cannot be read with certainty."""
    if program == "gotestsum":
        return _gotestsum(command[:1], command[1:])
    if not re.fullmatch(r"go(?:1[.\d]*)?", program):
        return None
    if re.fullmatch(r"(?:run|tool) (?:gotest\.tools/)?gotestsum(?:@\S+)?", " ".join(command[1:3])):
        return _gotestsum(command[:3], command[3:])
    verb = {"-C": 3, "-C=": 2}.get("".join(command[1:2])[:3], 1)
    if list(command[verb : verb + 1]) != ["test"]:
        return None
    test = _go_test(command[0], [*command[1:verb], *command[verb + 1 :]])
    # Ginkgo, for one, writes a report of its own, with other names in it.
    return (test, None) if test and not any("junit" in word.lower() for word in test.rest) else None


def _flag(word: str) -> tuple[str, str | None]:
    name, equals, value = word.partition("=")
    return name.lstrip("-").removeprefix("test."), value if equals else None


def _go_test(go: str, arguments: Sequence[str]) -> GoTest | None:
    test = GoTest(go, [], [], [], os.environ.get("GOFLAGS", ""))
    words, previous = iter(arguments), ""
    for word in words:
        name, value = _flag(word)
        if word in ("-args", "--args", "--"):
            test.rest.extend([word, *words])
        elif not word.startswith("-"):
            # Go takes one run of packages, before any flag that it does not know. A newer Go may know more flags.
            if previous == "package" or not (test.packages or test.rest):
                test.packages.append(word)
                previous = "package"
            elif previous == "unknown flag" and test.packages:
                test.rest.append(word)
                previous = ""
            else:
                return None
        elif re.fullmatch(f"{_SWITCH}|{_OPTION}", name):
            takes_next = value is None and re.fullmatch(_OPTION, name)
            if takes_next and (value := next(words, None)) is None:
                return None
            test.flags.append(f"{word}={value}" if takes_next else word)
            previous = ""
        else:
            test.rest.append(word)
            previous = "unknown flag" if value is None else ""
    runs_nothing = any(map(test.value, ("c", "n", "list"))) or {"-h", "-help", "--help"} & {*test.rest}
    return None if runs_nothing else test


def _gotestsum(start: Sequence[str], arguments: Sequence[str]) -> tuple[GoTest, Gotestsum] | None:
    own, rest = list(start), list(arguments)
    options: dict[str, str] = {}
    packages: list[str] = []
    while rest and rest[0].startswith("-") and (word := rest.pop(0)) != "--":
        name, equals, value = word.partition("=")
        if re.fullmatch(_GOTESTSUM_OPTION, name) and (equals or rest):
            options[name] = value if equals else rest.pop(0)
            own += [word] if equals else [word, options[name]]
            packages += options[name].split() if name == "--packages" else []
        elif re.fullmatch(_GOTESTSUM_SWITCH, name):
            options[name] = value or "true"
            own.append(word)
        else:
            return None
    added = packages or [*filter(None, [os.environ.get("TEST_DIRECTORY")])] or ([] if rest else ["./..."])
    at = next((at for at, word in enumerate(rest) if word in ("-args", "--args")), len(rest))
    test = _go_test("go", [*rest[:at], *added, *rest[at:]])
    if not test or list(arguments[:1]) in (["tool"], ["help"]):
        return None
    # gotestsum refuses these, but would not see them in a command that the gate has rewritten.
    if "--rerun-fails" in options and (test.value("failfast") or (rest and not packages)):
        return None
    return test, Gotestsum(own, rest, options)
