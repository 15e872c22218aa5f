"""Each screen, against the real program and a running server."""

import unittest
from urllib.parse import quote

from console_case import POLICY
from page_case import PageCase
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from support.console import VIEWER

MAP = ("/wms?SERVICE=WMS&REQUEST=GetMap&VERSION=1.1.1&LAYERS=map&STYLES=&SRS=EPSG:4326"
       "&BBOX=0,0,9,9&WIDTH=64&HEIGHT=64&FORMAT=image/png")


class Screens(PageCase):
    def setUp(self):
        super().setUp()
        self.start_server()
        self.start()

    def test_signing_in_leads_to_the_shared_link(self):
        self.browser.get(f"{self.console.url}#/consumers?search=bo")
        self.fill("Token", "wrong" + Keys.ENTER)
        self.see("This token is not valid")
        self.inspect("sign-in")
        self.fill("Token", VIEWER + Keys.ENTER)
        self.see("Tier Trial, from the group starters")
        self.assertNotRegex(self.text(), "acme|New consumer")
        self.inspect("consumers")
        self.click("bolt")
        self.assertFalse(self.field("Description").is_enabled())
        self.assertNotRegex(self.text(), "Review and save|Make a key|Credit")
        self.browser.back()
        self.fill("Search consumers", "nobody")
        self.see("No consumer matches your search")
        self.console.kill()
        self.click("Groups")
        self.see("The server cannot be reached")

    def test_a_tier_is_changed_by_keyboard_alone_and_then_undone(self):
        self.assertEqual(self.tile_status("key-of-bolt"), 200)
        self.sign_in()
        self.see("1,000,000 units a month (about 100,000 tiles at zoom 14, or 4,170 maps)")
        self.inspect("tiers")
        self.tab_to(self.find("a", "Trial"))
        self.press(Keys.ENTER)
        self.see("A tier that is in use cannot be deleted")
        self.tab_to(self.field("Limit"))
        self.press("ten", Keys.ENTER)
        self.assertIn("not a number", self.error_of("Limit"))
        self.inspect("tier")
        self.press(Keys.BACKSPACE * 3, "10", Keys.ENTER)
        self.see("bolt in map has used 10 of 10 a month")
        self.inspect("review")
        self.tab_to(self.find("button", "Save"))
        self.press(Keys.ENTER)
        self.see("Saved as version 2")
        self.server.wait_for_line("Reloaded")
        self.assertEqual(self.tile_status("key-of-bolt"), 429)

        self.click("Changes")
        self.see("Changed the tier 'Trial'")
        self.inspect("changes")
        self.click("Version 2")
        self.see("- limit: 30\n+ limit: 10")
        self.inspect("version")
        self.browser.back()
        self.click("Version 1")
        self.click("Go back to this version")
        self.click("Go back")
        self.see("Went back to version 1")
        self.assertEqual(self.policy.read_text(), POLICY)

    def test_the_rule_builder_makes_a_tier(self):
        self.sign_in("tier")
        self.fill("Name", "Campus")
        self.fill("Burst", "5000")
        self.fill("Rate", "600/minute")
        self.click("Vary by address, domain or time of day")
        self.click("Add a time range")
        self.fill("Limit", "900", "Time range 2")
        self.choose("Period", "Each day", "Time range 2")
        self.click("Add a rule")
        self.fill("Addresses", "203.0.113.0/24" + Keys.ENTER, "Rule 2")
        self.click("Block all of these requests", "Rule 2")
        self.click("Move this rule up")
        self.fill("Longest wait", "5s")
        self.inspect("rules")
        self.save(2)
        self.assertEqual(self.get("/tiers/Campus"), {"name": "Campus", "max_wait": "5s", "rules": [
            {"cidr_list": ["203.0.113.0/24"], "disallowed": True},
            {"time_range": [{"rate": "600/minute", "burst": 5000},
                            {"is_all_day": False, "time_from": "22:00", "time_to": "06:00",
                             "limit": 900, "limit_unit": "day"}]}]})
        self.click("Delete tier")
        self.click("Delete")
        self.see("Saved as version 3")
        self.assertEqual(self.policy.read_text(), POLICY)

    def test_a_consumer_is_made_and_looked_after(self):
        name = "<img src=x> & Co/1"
        self.sign_in("consumer")
        self.fill("Name", name)
        self.fill("Billing day", "17")
        self.click("Create a tier")
        self.fill("Name", "Tiny")
        self.fill("Limit", "10")
        self.click("Create tier")
        self.see("10 units a month")
        self.click("Add a top-up")
        self.fill("Units", "10", "Top-up 1")
        self.save(3)

        self.click("Make a key")
        self.fill("Name", "backend")
        self.fill("Addresses", "here" + Keys.ENTER)
        self.click("Make key")
        self.assertIn("here", self.error_of("Addresses").partition("Such as")[2])
        self.inspect("key")
        self.field("Addresses").send_keys(Keys.BACKSPACE, "127.0.0.1", Keys.ENTER)
        self.click("Make key")
        self.see("Copy the new key now")
        key = self.browser.find_element(By.CSS_SELECTOR, "[role=dialog] pre").text
        self.click("Done")
        self.wait_for_status(key, 200)
        self.assertEqual([self.tile_status(key) for _ in range(2)], [200, 429])
        self.browser.refresh()
        self.see("20 of 20 units a month")
        self.assertNotIn(key, self.browser.page_source)
        self.assertEqual(self.browser.find_element(By.TAG_NAME, "h1").text, name)
        self.inspect("consumer")

        self.click("Credit units")
        self.fill("Units", "10")
        self.fill("Reason", "Outage" + Keys.ENTER)
        self.see("10 of 20 units a month")
        self.click("Reset limits")
        self.fill("Reason", "Goodwill" + Keys.ENTER)
        self.see("\n0 of 20 units a month")
        self.click("Rotate backend")
        self.click("Rotate key")
        self.click("Done")
        self.wait_for_status(key, 401)
        self.click("Revoke backend")
        self.click("Revoke key")
        self.see("This consumer has no key yet")
        self.click("Suspended")
        self.save(7)
        self.see("This consumer is suspended")
        saved = self.get(f"/consumers/{quote(name, safe='')}")
        self.assertEqual((saved["billing_day"], saved["is_active"]), (17, False))

    def test_a_form_keeps_what_was_typed_when_someone_else_was_first(self):
        self.sign_in("consumer?name=acme")
        self.click("Custom rules")
        self.fill("Limit", "77")
        self.choose("Period", "Each day")
        self.policy.write_text(POLICY.replace("- name: acme\n", "- name: acme\n    crm: 42\n"))
        self.click("Review and save")
        self.see("Someone else has changed this")
        self.assertEqual(self.field("Limit").get_attribute("value"), "77")
        self.click("Tiers")
        self.see("Spare")
        self.browser.back()
        self.save(2)
        acme = self.get("/consumers/acme")
        self.assertEqual((acme["crm"], acme["rate_limiting"], "quota_tier" in acme),
                         (42, [{"limit": 77, "limit_unit": "day"}], False))

    def test_groups_and_channels(self):
        self.sign_in("groups")
        self.inspect("groups")
        self.click("starters")
        self.fill("Add a member", "acme" + Keys.ENTER)
        self.click("Remove bolt")
        self.inspect("group")
        self.click("Review and save")
        self.see("These would no longer have any limit\nbolt")
        self.click("Save")
        self.see("Saved as version 2")
        self.assertEqual(self.get("/groups/starters")["members"], ["acme"])
        self.click("Channels")
        self.see("/wms")
        self.inspect("channels")
        self.click("tiles")
        self.choose("Tier", "Spare")
        self.save(3)
        self.inspect("channel")
        self.wait_for_status("key-of-acme", 422)

    def test_usage_refusals_and_the_customers_own_page(self):
        self.assertEqual([self.tile_status("key-of-bolt") for _ in range(5)], [200] * 3 + [429] * 2)
        self.assertEqual(self.server.get(MAP, "key-of-acme").status, 200)
        self.until(lambda: len(self.get("/usage/history?by=layer")["items"]) == 2 and
                   self.get("/consumers/bolt/refusals")["count"] == 2, "the records")
        self.sign_in("usage")
        self.see("30 of 30 units a month")
        self.inspect("usage")
        self.assertRegex(self.browser.page_source, ">website</td><td[^>]*>30</td>")
        period = self.get("/usage")["items"][0]["period"]
        self.click(f"Download {period} as CSV")
        file = self.downloads / f"usage-{period}.csv"
        self.until(lambda: file.exists() and '"bolt"' in file.read_text(), "the download")

        self.click("Refusals")
        self.fill("Consumer", "bolt" + Keys.ENTER)
        self.see("2 refusals on")
        self.inspect("refusals")
        self.click("Explain")
        self.see("the result is the same")
        self.assertRegex(self.text(), r"had 0 left until 1 \w+ \d{4}, 00:00")
        self.inspect("replay")

        self.browser.get(self.console.customer_url)
        self.fill("API key", "key-of-bolt" + Keys.ENTER)
        self.see("30 of 30 units a month")
        self.inspect("account")
        self.assertNotIn("acme", self.browser.page_source)


if __name__ == "__main__":
    unittest.main()
