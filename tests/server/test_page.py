"""The web map, in a real browser."""

import functools
import http.server
import tempfile
import threading
import unittest

from selenium.webdriver.common.by import By

from browser import open_browser, set_viewport
from pictures import write_vector
from server_case import DEMO_POLICY, TILE, ServerCase
from support.processes import DEADLINE, wait_until
from support.tile_server import TileServer, consumer, policy

SLOW = "1/day"


class BrowserCase(ServerCase):
    @classmethod
    def setUpClass(cls):
        profile = cls.enterClassContext(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        cls.browser = open_browser(profile)
        cls.addClassCleanup(cls.browser.quit)
        cls.browser.set_script_timeout(DEADLINE)

    def setUp(self):
        super().setUp()
        set_viewport(self.browser, 1100, 750)

    def tearDown(self):
        self.browser.get("about:blank")
        # The browser also logs every refused request, as a matter of the network.
        self.assertEqual([entry["message"] for entry in self.browser.get_log("browser")
                          if entry["source"] != "network"], [])

    def find(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def text(self, selector):
        return "".join(element.text for element in self.find(selector))

    def number(self, selector):
        return int(self.text(selector).replace(",", "").removesuffix(" ms"))

    def click(self, selector):
        self.find(selector)[0].click()

    def tile_states(self):
        return self.browser.execute_script(
            "return [...document.querySelectorAll('.tile')].map(tile => tile.dataset.state)")

    def wait_for_tiles(self, *states):
        """Until these are the states there are. Returns how many tiles."""
        return wait_until(lambda: set(found := self.tile_states()) == set(states) and len(found),
                          f"tiles that are {states}")

    def wait_for_text(self, selector, text):
        wait_until(lambda: text in self.text(selector), f"{text!r} in {selector}")

    def zoom_in(self, to):
        self.click(".leaflet-control-zoom-in")
        self.wait_for_text("#view-note", f"zoom {to}")

    def use_own_key(self, key):
        self.find("#own-key-text")[0].send_keys(key + "\n")


class Page(BrowserCase):
    def open_demo(self):
        server = self.enterContext(TileServer(DEMO_POLICY))
        self.browser.get(server.url)
        self.wait_for_tiles("served")
        return server

    def test_the_gauges_show_what_the_tiles_took(self):
        server = self.serve(policy(
            consumer("demo-pro", rate=SLOW, burst=9000, limit=50_000, limit_unit="year"), cost={}))
        self.browser.get(server.url)
        spent = 64 * self.wait_for_tiles("served")
        self.wait_for_text("[data-kind=bucket] .gauge-value", f"{9000 - spent:,} of 9,000")
        self.wait_for_text("[data-kind=quota] .gauge-value", f"{50_000 - spent:,} of 50,000")
        self.assertEqual(self.number("#last-cost"), 64)
        wait_until(lambda: {image.get_property("naturalWidth") for image in self.find(".tile img")}
                   == {256}, "the images")

    def test_the_price_of_a_view_is_known_first_and_is_what_is_charged(self):
        server = self.serve(policy(
            consumer("demo-pro", limit=10**6, limit_unit="year"),
            cost={"zoom_weights": {"0": 7, "4": 2.5}, "bucket_weights": "depth"}))

        def used():
            """Asking costs a tile of 7."""
            return int(server.get(TILE, "demo-pro").headers["X-Quota-Used"])

        self.browser.get(server.url)
        self.wait_for_tiles("served")
        self.click("#ask-first")
        before = used()
        self.zoom_in(to=4)
        tiles = self.wait_for_tiles("held")
        predicted = self.number("#view-price")
        self.assertEqual((predicted, self.number("#view-charged")), (3 * tiles, 0))
        self.assertEqual(used(), before + 7)

        self.click("#load")
        self.wait_for_tiles("served")
        self.assertEqual(self.number("#view-charged"), predicted)
        self.assertEqual(used(), before + 7 + predicted + 7)

    def test_a_refusal_shows_its_reason_until_another_key_is_chosen(self):
        server = self.open_demo()
        self.assertEqual([label.text for label in self.find("#keys span")],
                         ["Pro", "Basic", "Trial", "No key"])
        while server.get(TILE, "demo-trial").status == 200:
            pass
        self.click("[value=demo-trial]")
        self.wait_for_tiles("refused")
        self.assertEqual(self.text("#refusal-title"), "Quota used up (429)")
        self.assertIn("The tiles will load when it resets", self.text("#refusal-detail"))
        self.click("[value=demo-pro]")
        self.wait_for_tiles("served")
        self.assertEqual(self.text("#refusal"), "")

    def test_refused_tiles_load_once_their_wait_is_over(self):
        set_viewport(self.browser, 600, 500)
        self.browser.get(self.serve(policy(consumer("demo-pro", rate=1, burst=2))).url)
        self.assertGreater(self.wait_for_tiles("served"), 2)
        self.assertEqual(self.text("#refusal"), "")
        self.assertTrue(any("429" in entry["message"] for entry in self.browser.get_log("browser")))

    def test_the_crawler_is_shed_and_the_viewer_is_not(self):
        server = self.serve(policy(consumer("demo-pro", rate=1000, burst=1000),
                                   consumer("demo-crawler", rate=SLOW, burst=6)))
        self.browser.get(server.url)
        self.wait_for_tiles("served")
        self.click("#crawl")
        wait_until(lambda: self.number("#crawler-refused") > 0, "the crawler's refusal")
        self.zoom_in(to=4)
        self.wait_for_tiles("served")
        refused = self.number("#crawler-refused")
        wait_until(lambda: self.number("#crawler-refused") > refused, "the crawler to go on")
        self.assertEqual((self.number("#crawler-served"), self.text("#refusal")), (6, ""))
        self.click("#crawl")
        self.assertEqual(self.text("#crawl"), "Start crawler")

    def test_the_map_is_quicker_beside_the_crawler_when_the_server_is_shared_fairly(self):
        self.open_demo()
        self.wait_for_text("#time-alone", " ms")
        self.click("#crawl")
        self.wait_for_text("#time-fair", " ms")
        self.click("#fair")
        self.wait_for_text("#time-unfair", " ms")
        self.assertEqual(self.number("#crawler-refused"), 0)
        self.assertLess(self.number("#time-fair"), self.number("#time-unfair"))

    def test_refused_tiles_return_when_the_quota_resets(self):
        set_viewport(self.browser, 600, 500)
        self.browser.get(self.serve(policy(consumer("demo-pro", limit=2, limit_unit="second"))).url)
        self.assertGreater(self.wait_for_tiles("served"), 2)
        self.assertEqual(self.text("#refusal"), "")

    def test_an_operators_own_policy_and_data(self):
        tier = "<b>Gold</b> & <i>more"
        acme = {**consumer("acme"), "rate_limiting": None, "quota_tier": tier}
        server = self.serve(
            policy(acme, quota_tier=[{"name": tier, "rate": 100, "burst": 500}],
                   identity={"header": "x-token"}, prices_path="/tariff"),
            write_vector(self.folder / "a.gpkg", 4326, "LINESTRING(10 50,10.1 50.1)"))
        self.browser.get(server.url)
        self.wait_for_tiles("refused")
        self.assertEqual(self.text("#keys"), "No key")
        self.assertEqual(self.text("#refusal-title"), "A valid key is needed (401)")
        self.assertIn("zoom 12", self.text("#view-note"))
        self.assertFalse(self.find("#crawl")[0].is_enabled())

        self.use_own_key("acme")
        self.wait_for_tiles("served")
        self.assertEqual(self.text("#tier"), tier)
        self.assertEqual(self.text(".gauge-name"), "Bucket")

    def test_it_fits_a_phone(self):
        set_viewport(self.browser, 340, 700)
        self.open_demo()
        self.assertEqual(self.browser.execute_script(
            "return [...document.querySelectorAll('html, aside')]"
            ".map(box => box.scrollWidth - box.clientWidth)"), [0, 0])
        self.assertGreaterEqual(self.find("#map")[0].size["height"], 300)


class QuietFiles(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


class OtherOrigin(BrowserCase):
    def setUp(self):
        super().setUp()
        site = self.enterContext(http.server.ThreadingHTTPServer(
            ("127.0.0.1", 0), functools.partial(QuietFiles, directory=self.folder)))
        threading.Thread(target=site.serve_forever, daemon=True).start()
        self.addCleanup(site.shutdown)
        self.origin = f"http://127.0.0.1:{site.server_port}"
        self.browser.get(self.origin)

    def fetch(self, url):
        """The key's header makes the browser send a preflight first."""
        return self.browser.execute_async_script("""
            const [url, done] = arguments;
            fetch(url, {headers: {'X-Api-Key': 'acme'}}).then(
                response => done([response.status, Object.fromEntries(response.headers)]),
                error => done([error.name, {}]));""", url)

    def test_its_script_reads_a_429_and_preflights_are_free(self):
        for origins in (["*"], [self.origin]):
            server = self.serve(policy(consumer("acme", limit=2, limit_unit="year"), cors=origins))
            answers = [self.fetch(f"{server.url}/tiles/3/{x}/0.png") for x in range(3)]
            self.assertEqual([(status, headers.get("x-quota-used")) for status, headers in answers],
                             [(200, "1"), (200, "2"), (429, "2")])
            self.assertGreater(int(answers[-1][1]["retry-after"]), 0)

    def test_an_origin_that_is_not_listed_reads_nothing(self):
        server = self.serve(policy(anonymous={"rate_limiting": {"rate": 9, "burst": 9}},
                                   cors=["https://maps.example"]))
        self.assertEqual(self.fetch(server.url + TILE), ["TypeError", {}])
        served = server.get(TILE, headers={"Origin": self.origin})
        self.assertEqual((served.status, served.headers["Access-Control-Allow-Origin"]),
                         (200, None))
        self.browser.get_log("browser")


if __name__ == "__main__":
    unittest.main()
