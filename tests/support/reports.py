"""Builds JUnit reports."""

import io
import zipfile
from xml.sax.saxutils import escape, quoteattr

from flakeward_ci.identity import Test

LEAK = Test("test_mem_leak_from_save_for_bw", "TestAOTAutogradWithDynamo", "test/functorch/test_aotdispatch.py")
STEADY = Test("test_steady", "TestOps", "test/test_ops.py")
JOBS = {
    "linux": "pull / linux-jammy-py3.10 / test (default, 1, 2, linux.2xlarge)",
    "rocm": "trunk / linux-jammy-rocm-py3.10 / test (default, 1, 2, linux.rocm.gpu)",
    "win": "trunk / win-vs2022-cpu-py3 / test (default, 1, 2, windows.4xlarge)",
    "mac": "trunk / macos-py3-arm64 / test (default, 1, 1, macos-m1)",
}
ERROR = "AssertionError: leaked 512 bytes"


def _case(test, inner=""):
    file = f" file={quoteattr(test.file)}" if test.file else ""
    return f"<testcase classname={quoteattr(test.suite)} name={quoteattr(test.name)}{file} time='2'>{inner}</testcase>"


def _try(tag, error):
    if not error:
        return f"<{tag}/>"
    return f"<{tag} message={quoteattr(error)}>Traceback (most recent call last):\n  here\n{escape(error)}</{tag}>"


def passed(test):
    return _case(test)


def flaked(test, error=ERROR):
    return _case(test, _try("rerun", error))


def failed(test, error=ERROR, tries=1):
    return _case(test, _try("rerun", error) * (tries - 1) + _try("failure", error))


def skipped(test, reason="not today"):
    return _case(test, f"<skipped message={quoteattr(reason)}/>")


def junit(*cases):
    return f"<testsuites><testsuite name='suite' time='600'>{''.join(cases)}</testsuite></testsuites>".encode()


def numbered(count, suite="TestMany", file="test/test_many.py"):
    return [Test(f"test_case_{number:03}", suite, file) for number in range(count)]


def zipped(**files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name.replace("_", "."), data)
    return buffer.getvalue()
