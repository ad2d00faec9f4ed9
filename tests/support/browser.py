"""The demo as a real process, in a real browser."""

import re
import shutil
import subprocess
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.world import FLAKEWARD

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)


@contextmanager
def demo(*arguments):
    with subprocess.Popen([FLAKEWARD, "demo", "--port", "0", *arguments], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"http://\S+", process.stdout.readline())[0]
        finally:
            process.terminate()
    assert process.returncode == 0


@contextmanager
def page_at(url, width=1280, height=860):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER)
        page = browser.new_page(viewport={"width": width, "height": height})
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(url)
        yield page
        browser.close()
    assert errors == []


def type_command(page, text):
    page.get_by_label("Message").fill(text)
    page.keyboard.press("Enter")
