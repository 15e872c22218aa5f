"""What simulate advises, and its report in a real browser."""

import json
import unittest

from selenium.webdriver.common.by import By

from cli_test_case import SIMULATE, CliTestCase
from server.browser import open_browser, set_viewport

LOAD = ["--load", "viewer,count=20", "--duration", "90"]


def policy(max_wait="0s", **limits):
    return json.dumps({
        "max_wait": max_wait, "anonymous": {"quota_tier": "<Free>"},
        "quota_tier": [{"name": "<Free>", "rate": 50, "burst": 4000, "limit": 5000,
                        "limit_unit": "day", **limits}],
        "domains": [{"name": "d", "channels": [{"name": "c", "url_path": "/{z}/{x}/{y}"}]}]})


class Advice(CliTestCase):
    def never_refused(self, **settings):
        self.policy.write_text(policy(**settings))
        callers = self.as_json(*SIMULATE, *LOAD, "--callers")["callers"]
        return sum(each["outcomes"]["allowed"] == each["requests"] for each in callers)

    def test_each_change_spares_the_share_that_was_asked_for(self):
        for max_wait, percent in (("0s", 75), ("5s", 100)):
            self.assertLess(self.never_refused(max_wait=max_wait), 10)
            advice, = self.as_json(*SIMULATE, *LOAD, "--serve-percent", str(percent))["advice"]
            self.assertEqual(len(advice["buckets"]), 2)
            for bucket in advice["buckets"]:
                spared = self.never_refused(max_wait=max_wait, **bucket, **advice["quotas"][0])
                self.assertIn(spared, range(percent // 5, percent // 5 + 4))

    def test_the_page_says_who_when_where_by_what_and_what_to_change(self):
        self.policy.write_text(policy("1s"))
        self.tilegate(*SIMULATE, *LOAD, "--html", "report.html")
        browser = open_browser(self.folder / "profile")
        self.addCleanup(browser.quit)
        set_viewport(browser, 380, 700)
        browser.get((self.folder / "report.html").as_uri())

        def find(selector):
            return browser.find_elements(By.CSS_SELECTOR, selector)

        self.assertRegex(find("#advice li")[0].text,
                         r"<Free> refuses \d+ of its 20 callers\. So that 19 .* from 4000")
        self.assertCountEqual([cell.get_property("textContent")
                               for cell in find("#limits td:nth-child(2)")],
                              ["50/second, burst 4000", "5000 per day"])
        for section in ("time", "zoom", "callers"):
            colours = {find(f"#{section} rect.{outcome}")[0].value_of_css_property("fill")
                       for outcome in ("served", "waited", "rate_limited", "quota_exhausted")}
            self.assertEqual(len(colours), 4)
        self.assertLessEqual(browser.execute_script("return document.body.scrollWidth"), 380)
        self.assertEqual(browser.get_log("browser"), [])


if __name__ == "__main__":
    unittest.main()
