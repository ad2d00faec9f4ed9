import httpx
import pytest
from playwright.sync_api import expect

from tests.support.browser import BROWSER, demo, page_at, type_command
from tests.support.reports import LEAK, STEADY, flaked, junit

needs_browser = pytest.mark.skipif(not BROWSER, reason="no Chromium or Chrome on PATH")


@needs_browser
def test_the_story_on_the_page():
    with demo() as url, page_at(url) as page:
        chats, listed = page.locator("#chats"), page.locator("#disabled")
        expect(chats).to_contain_text("newly flaky")
        expect(chats).to_contain_text(LEAK.name)

        type_command(page, "/flaky status test_mem_leak")
        expect(chats).to_contain_text("memory grew by")

        type_command(page, f"/disable test {LEAK.name} on rocm")
        expect(listed).to_contain_text(LEAK.name)
        issue = page.locator("details", has_text=f"DISABLED {LEAK.label}")
        issue.locator("summary").click()
        expect(issue).to_contain_text("Platforms: rocm")
        expect(chats).to_contain_text("@on-call disabled")

        type_command(page, f"/enable {LEAK.name}")
        expect(issue.locator(".state")).to_have_text("closed")

        chats.get_by_role("button", name="Disable on rocm").first.click()
        expect(issue.locator(".state")).to_have_text("open")
        issue.get_by_role("button", name="Close issue").click()
        expect(chats).to_contain_text("maintainer (on GitHub) enabled")
        expect(listed).not_to_contain_text(LEAK.name)


@needs_browser
def test_the_form_on_the_page():
    with demo() as url, page_at(url) as page:
        type_command(page, "/disable")
        form = page.locator("dialog")
        form.get_by_role("button", name="Disable").click()
        expect(form).to_contain_text("required field")

        form.get_by_label("Test in").fill("worker_shut")
        expect(form.get_by_label("Matches")).to_contain_text("test_worker_shutdown")
        form.get_by_label("win", exact=True).check()
        form.get_by_label("3 days").check()
        form.get_by_label("Reason").fill("<b>hangs</b>")
        form.get_by_role("button", name="Disable").click()

        expect(page.locator("#chats")).to_contain_text("Why: <b>hangs</b>")
        page.get_by_label("Platform", exact=True).select_option("win")
        expect(page.locator("#disabled")).to_contain_text("test_worker_shutdown")


@needs_browser
def test_the_shortcut_home_tab_and_expiry_on_the_page():
    with demo() as url, page_at(url) as page:
        chats, home = page.locator("#chats"), page.locator("#home")
        type_command(page, "is test_allreduce_async red for everyone?")
        page.locator(".person").hover()
        page.get_by_role("button", name="Find tests in this").click()
        expect(chats).to_contain_text("That message names 1 test")

        type_command(page, "/disable test_allreduce_async for 30h")
        expect(chats).to_contain_text("✓ filed as")
        page.get_by_role("button", name="Skip a day").click()
        chats.get_by_role("button", name="Extend 3 days").first.click()
        expect(chats).to_contain_text("extended the disable")

        page.get_by_role("button", name="App Home").click()
        expect(home).to_contain_text("1 broken")
        home.get_by_role("button", name="Enable").first.click()
        expect(home).to_contain_text("enabled test_allreduce_async")


def test_given_reports_replace_the_sample(tmp_path):
    report = tmp_path / "win-results.xml"
    report.write_bytes(junit(flaked(STEADY)))
    with demo(report) as url:
        state = httpx.get(f"{url}/state", trust_env=False).text
    assert STEADY.name in state and "flaky on win" in state and LEAK.name not in state
