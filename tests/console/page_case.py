"""Drives the console's page in Chromium, by the words that a person sees."""

import os
import tempfile
from pathlib import Path

from console_case import ConsoleCase
from selenium.common.exceptions import WebDriverException
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

from server.browser import open_browser, set_viewport
from support.console import ADMIN
from support.processes import program, wait_until

# An open dialog hides the rest of the page. It takes the focus a moment after it appears, and would
# take it from a field that is being filled in.
FIND = """
const [selector, text, within] = arguments;
let root = document.querySelector("[role=dialog]") ?? document;
if (!root.contains(document.activeElement)) return null;
const legends = [...root.querySelectorAll("legend")];
if (within) root = legends.findLast((each) => each.textContent === within)?.parentNode;
const words = (each) => each.getAttribute("aria-label") ?? each.textContent.replace(/ \\*$/, "");
const found = [...(root?.querySelectorAll(selector) ?? [])].find((each) => words(each) === text);
const target = found?.control ?? found;
target?.scrollIntoView({ block: "center" });
return target && !target.dataset.loading ? target : null;
"""
AUDIT = """
axe.run().then(({ violations }) => arguments[0](violations.flatMap((each) =>
  each.nodes.map((node) => `${each.id}: ${node.html.slice(0, 150)} ${node.failureSummary}`))));
"""
LOOKS = {"light": (1200, 800), "dark": (375, 700)}


class PageCase(ConsoleCase):
    @classmethod
    def setUpClass(cls):
        cls.downloads = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.browser = open_browser(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.addClassCleanup(cls.browser.quit)
        cls.browser.execute_cdp_cmd("Browser.setDownloadBehavior",
                                    {"behavior": "allow", "downloadPath": str(cls.downloads)})

    def tearDown(self):
        errors = [each["message"] for each in self.browser.get_log("browser")
                  if each["source"] != "network"]
        self.browser.get("about:blank")
        self.assertEqual(errors, [])

    def look(self, scheme):
        set_viewport(self.browser, *LOOKS[scheme])
        self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [
            {"name": "prefers-color-scheme", "value": scheme},
            {"name": "prefers-reduced-motion", "value": "reduce"}]})
        self.until(lambda: self.browser.execute_script(
            "return document.documentElement.dataset.mantineColorScheme") == scheme, scheme)

    def sign_in(self, screen="", token=ADMIN):
        self.browser.get(f"{self.console.url}#/{screen}")
        self.look("light")
        self.fill("Token", token + Keys.ENTER)
        self.see("Sign out")

    def text(self):
        return self.browser.find_element(By.TAG_NAME, "body").text

    def until(self, condition, what):
        try:
            return wait_until(condition, what)
        except TimeoutError:
            self.fail(f"gave up waiting for {what!r} on this page:\n{self.text()}")

    def see(self, text):
        self.until(lambda: text in self.text(), text)

    def find(self, selector, text, within=None):
        return self.until(lambda: self.browser.execute_script(FIND, selector, text, within), text)

    def field(self, label, within=None):
        return self.find("label, input[aria-label]", label, within)

    def fill(self, label, text, within=None):
        self.field(label, within).send_keys(Keys.CONTROL + "a" + Keys.NULL + Keys.DELETE + text)

    def choose(self, label, option, within=None):
        Select(self.field(label, within)).select_by_visible_text(option)

    def error_of(self, label):
        """Waits until the field is marked as wrong, and returns the text around it."""
        self.until(lambda: self.field(label).get_attribute("aria-invalid") == "true", "an error")
        return self.field(label).find_element(By.XPATH, "ancestor::*[label][1]").text

    def click(self, text, within=None):
        def clicked():
            try:
                self.find("a, button, label", text, within).click()
                return True
            except WebDriverException:  # It was drawn anew, or a notice covers it.
                return False
        self.until(clicked, f"a click on {text}")

    def press(self, *keys):
        for key in keys:
            self.browser.switch_to.active_element.send_keys(key)

    def tab_to(self, element):
        for _ in range(40):
            if self.browser.switch_to.active_element == element:
                return
            self.press(Keys.TAB)
        self.fail(f"the Tab key does not reach {element.get_attribute('outerHTML')}")

    def save(self, version):
        self.click("Review and save")
        self.click("Save")
        self.see(f"Saved as version {version}")

    def inspect(self, name):
        """Checks accessibility and width on a light desktop and a dark phone.

        With SCREENSHOTS set to a folder, it also leaves pictures there.
        """
        if not self.browser.execute_script("return 'axe' in window"):
            self.browser.execute_script(Path(program("AXE")).read_text())
        self.until(lambda: not self.browser.find_elements(By.CSS_SELECTOR, "[aria-label=Loading]"),
                   "the data")
        for scheme in ("dark", "light"):
            self.look(scheme)
            self.until(lambda: self.browser.execute_script(
                "return !document.getAnimations().length && "
                "document.documentElement.scrollWidth <= innerWidth"), "a still page that fits")
            with self.subTest(screen=name, scheme=scheme):
                self.assertEqual("\n".join(self.browser.execute_async_script(AUDIT)), "")
            if folder := os.environ.get("SCREENSHOTS"):
                height = self.browser.execute_script("return document.documentElement.scrollHeight")
                set_viewport(self.browser, LOOKS[scheme][0], height)
                self.browser.save_screenshot(f"{folder}/{name}-{scheme}.png")
