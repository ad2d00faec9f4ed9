"""Takes the documentation's pictures from the demo page. Usage: python -m checks.screenshots"""

from pathlib import Path

from tests.support.browser import demo, page_at, type_command

IMAGES = Path(__file__).parent.parent / "docs/images"

with demo() as url, page_at(url, width=1180, height=1200) as page:
    page.locator(".chat").first.screenshot(path=IMAGES / "digest.png")
    type_command(page, "/flaky status test_mem_leak")
    page.locator(".chat.private").screenshot(path=IMAGES / "status.png")
    type_command(page, "/disable test test_mem_leak_from_save_for_bw on rocm because it leaks on the new driver")
    page.get_by_text("filed as").wait_for()
    page.locator("summary").first.click()
    page.screenshot(path=IMAGES / "demo.png")
    type_command(page, "/disable")
    page.get_by_label("Test in").fill("conv2d")
    page.get_by_label("Matches").wait_for()
    page.locator("dialog").screenshot(path=IMAGES / "form.png")
    page.get_by_role("button", name="Cancel").click()
    page.get_by_role("button", name="App Home").click()
    page.locator("#home").get_by_text("Mine").wait_for()
    page.set_viewport_size({"width": 1180, "height": 520})
    page.locator("#slack").screenshot(path=IMAGES / "home.png")
