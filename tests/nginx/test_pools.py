"""Requests that wait for a slot. The upstream answers only when a test lets it."""

import json
import os
import signal
import subprocess
import time
import unittest

from nginx_case import ROOMY, NginxCase
from support import scenario
from support.metrics import pool_load, series
from support.processes import DEADLINE, wait_until
from support.redis_server import RedisServer
from support.tile_server import read_response

MAP = scenario.get_map()
OTHER_MAP = scenario.get_map(layer="rivers")
CACHE = "proxy_cache_path cache keys_zone=maps:1m;"


def pooled(slots=1, **settings):
    return {**scenario.policy(), "pool": "renderer",
            "pools": [{"name": "renderer", "slots": slots, "reserve": 0, "max_wait": "1m",
                       **settings}]}


class PoolCase(NginxCase):
    def expect_load(self, running, queued):
        wait_until(lambda: pool_load(self.send("/metrics", {}).body) == (running, queued),
                   f"{running} running and {queued} queued")

    def hold_slot(self, target=OTHER_MAP):
        """Returns the connection of a request that the upstream has and does not answer."""
        self.upstream.released.clear()
        seen = len(self.upstream.targets)
        connection = self.begin(target)
        wait_until(lambda: len(self.upstream.targets) > seen, "the upstream to be asked")
        return connection

    def statuses(self, *connections):
        self.upstream.released.set()
        return [read_response(each).status for each in connections]

    def map_lines(self, count):
        """The access log without the scrapes, once it has that many lines."""
        def lines():
            found = [line for line in self.logged(1) if not line.endswith("- -")]
            return len(found) >= count and found
        return wait_until(lines, "the access log")


class Slots(PoolCase):
    def test_all_workers_share_them(self):
        self.settings.update(workers=3, listen="reuseport")
        self.start(pooled(2))
        self.upstream.released.clear()
        connections = [self.begin() for _ in range(12)]
        self.expect_load(2, 10)
        wait_until(lambda: len(self.upstream.targets) == 2, "two requests")
        self.assertEqual(self.statuses(*connections), [200] * 12)
        self.expect_load(0, 0)
        scrape = self.send("/metrics", {}).body
        self.assertEqual(series(scrape, r'tilegate_waits_total\S*cause="pool"\S*'), 10)
        self.assertIn(b'tilegate_slot_seconds_total{tenant="roomy",domain="map"}', scrape)

    def test_a_request_that_gets_none_is_overloaded_not_billed_and_audited(self):
        self.settings["http"] = "tilegate_audit audit;"
        self.start(pooled(max_wait="100ms"))
        holder = self.hold_slot()
        refused = self.ask("roomy")
        self.assertEqual((refused.status, refused.headers["Retry-After"]), (429, "1"))
        self.assertIn(b'code="overloaded"', refused.body)
        self.assertEqual(self.statuses(holder), [200])
        self.assertEqual(self.balance(), (4, 4))
        record = wait_until(lambda: "".join(
            each.read_text() for each in self.folder.glob("audit/tenants/roomy/*")), "the record")
        self.assertEqual(json.loads(record)["outcome"], "overloaded")
        scrape = self.send("/metrics", {}).body
        self.assertEqual(series(scrape, r'tilegate_decisions_total\S*roomy\S*'), 2)

    def test_a_client_that_hangs_up_leaves_the_queue_but_not_the_renderer(self):
        self.start(pooled())
        holder = self.hold_slot()
        leaving, staying = self.begin(), self.begin()
        self.expect_load(1, 2)
        holder.close()
        leaving.close()
        self.expect_load(1, 1)
        self.assertEqual(self.map_lines(1), ["499 cancelled 0"])
        self.assertEqual(len(self.upstream.targets), 1)
        self.assertEqual(self.statuses(staying), [200])
        self.assertEqual(self.balance()[1], 8)

    def test_the_same_over_http2(self):
        self.settings["listen"] = "http2"
        self.settings["http"] = ("server { listen unix:metrics.socket;"
                                 " location / { tilegate_metrics; } }"
                                 ).replace("unix:", f"unix:{self.folder}/")
        self.start(pooled())
        self.upstream.released.clear()

        def expect_load(*load):
            wait_until(lambda: load == pool_load(subprocess.check_output(
                ["curl", "-s", "--unix-socket", self.folder / "metrics.socket", "http://localhost/",
                 "--noproxy", "*"])), f"a load of {load}")

        clients = []
        for load in ((1, 0), (1, 1), (1, 2)):
            clients.append(self.enterContext(subprocess.Popen(
                ["curl", "-s", "--noproxy", "*", "--http2-prior-knowledge", "-m", "60", "--data",
                 "",
                 f"http://127.0.0.1:{self.port}{MAP}&key={ROOMY['X-Api-Key']}"],
                stdout=subprocess.PIPE)))
            expect_load(*load)
        clients[0].kill()
        clients[1].kill()
        expect_load(1, 1)
        self.upstream.released.set()
        self.assertEqual(clients[2].communicate(timeout=DEADLINE)[0], b"a map")

    def test_a_slow_reader_holds_none(self):
        self.upstream.body = bytes(30_000_000)
        self.start(pooled())
        slow = self.begin()
        wait_until(lambda: self.upstream.targets, "the upstream to be asked")
        self.assertEqual(self.ask("roomy").status, 200)
        self.assertEqual(len(read_response(slow).body), 30_000_000)

    def test_a_slow_upload_holds_none(self):
        policy = pooled()
        policy["domains"][0]["channels"].append({"name": "up", "url_path": "/up", "kind": "write"})
        policy["domains"][0]["cost"]["write"] = 1
        self.settings["http"] = "proxy_request_buffering off;"
        self.start(policy)
        upload = self.begin("/free")
        read_response(upload)
        upload.request("POST", "/up", b"half", {**ROOMY, "Content-Length": "8"})
        wait_until(lambda: self.balance()[1] == 1, "the upload's charge")
        self.assertEqual(self.ask("roomy").status, 200)
        upload.send(b"full")
        self.assertEqual(read_response(upload).status, 200)
        self.assertEqual(self.upstream.bodies[-1], b"halffull")

    def test_a_backend_that_times_out_or_is_down_gives_it_back(self):
        self.settings["server"] = """location / {
            proxy_read_timeout 100ms; proxy_pass http://maps;
            if ($arg_down) { proxy_pass http://unix:/nonexistent; } }"""
        self.expected_alerts = 2
        self.start(pooled())
        self.upstream.released.clear()
        self.assertEqual([self.send(MAP + more, ROOMY).status for more in ("", "&down=1") * 2],
                         [504, 502] * 2)
        self.expect_load(0, 0)

    def test_a_renderer_that_hangs_loses_it_and_is_logged(self):
        self.start(pooled(max_hold="200ms"))
        hung = self.hold_slot()
        later = self.hold_slot(MAP)
        self.nginx.wait_for_line("longer than its `max_hold`")
        self.assertEqual(self.statuses(hung, later), [200, 200])


class WhatTakesASlot(PoolCase):
    def expect_to_wait(self, target):
        """Checks that it waits for the only slot, and returns its response."""
        holder = self.hold_slot()
        waiting = self.begin(target)
        self.expect_load(1, 1)
        self.assertEqual(self.statuses(holder), [200])
        return read_response(waiting)

    def start_with_cache(self, directives="proxy_cache maps;"):
        self.settings["http"] = CACHE
        self.settings["server"] = f"""location / {{
            proxy_pass http://maps; proxy_cache_valid 1h; proxy_no_cache $arg_fresh;
            add_header X-Cache $upstream_cache_status; {directives} }}"""
        self.start(pooled())

    def test_a_cache_hit_does_not(self):
        self.start_with_cache(
            "set $zone maps; proxy_cache $zone; aio threads; proxy_cache_lock on;")
        self.assertEqual(self.ask("roomy").headers["X-Cache"], "MISS")
        holder = self.hold_slot()
        self.assertEqual(self.ask("roomy").headers["X-Cache"], "HIT")
        self.assertEqual(self.statuses(holder), [200])

    def test_one_that_is_cached_while_it_waits_gives_it_back(self):
        self.start_with_cache()
        self.assertEqual(self.expect_to_wait(OTHER_MAP).headers["X-Cache"], "HIT")
        self.expect_load(0, 0)

    def test_another_variant_an_expired_entry_and_a_bypass_do(self):
        self.upstream.headers["Vary"] = "X-Api-Key"
        self.start_with_cache("proxy_cache maps; proxy_cache_bypass $arg_skip $arg_fresh;"
                              " proxy_cache_key $arg_LAYERS;")
        self.ask("thrifty")
        self.assertEqual(self.expect_to_wait(MAP).headers["X-Cache"], "MISS")

        self.upstream.headers["X-Accel-Expires"] = "1"
        holding = OTHER_MAP + "&fresh=1"
        for target, status in ((MAP + "&skip=1", "BYPASS"), (MAP, "EXPIRED")):
            time.sleep(2.1 if status == "EXPIRED" else 0)
            holder = self.hold_slot(holding)
            waiting = self.begin(target)
            self.expect_load(1, 1)
            self.statuses(holder)
            self.assertEqual(read_response(waiting).headers["X-Cache"], status)

    def test_looking_into_the_cache_does_not_count_as_a_use(self):
        self.start_with_cache("proxy_cache maps; proxy_cache_min_uses 3;")
        self.assertEqual([self.ask("roomy").headers["X-Cache"] for _ in range(4)],
                         ["MISS", "MISS", "MISS", "HIT"])

    def test_a_file_does_not_and_a_redirect_to_the_renderer_does(self):
        (self.folder / "countries").write_text("a stored map")
        self.settings["server"] = """
            location / { try_files /$arg_LAYERS @next; }
            location @next { error_page 404 = @render; if ($arg_gif) { rewrite ^ /gif last; } }
            location /gif { empty_gif; }
            location @render { tilegate off; proxy_pass http://maps; }"""
        self.start(pooled())
        holder = self.hold_slot()
        self.assertEqual(self.ask("roomy").body, b"a stored map")
        self.assertEqual(self.send(OTHER_MAP + "&gif=1", ROOMY).body[:3], b"GIF")
        self.statuses(holder)
        self.assertEqual(self.expect_to_wait(OTHER_MAP).body, b"a map")

    def test_each_upstream_of_a_redirected_request_does(self):
        self.settings["server"] = """
            location / { proxy_pass http://maps; }
            location /inner { proxy_pass http://maps; proxy_ignore_headers X-Accel-Redirect; }"""
        self.upstream.headers["X-Accel-Redirect"] = "/inner"
        self.start(pooled())
        self.assertEqual(self.expect_to_wait(MAP).body, b"a map")
        self.assertEqual(self.upstream.targets, [OTHER_MAP, MAP, "/inner", "/inner"])
        self.expect_load(0, 0)
        self.assertEqual(self.balance()[1], 8)


class Operating(PoolCase):
    def worker_that_holds_the_slot(self):
        """Starts a second worker by a reload, so that all new requests go to that one."""
        self.settings["workers"] = 1
        self.start(pooled())
        first = int(self.nginx.wait_for_line("start worker process ").split()[-1])
        connections = [self.hold_slot(), self.begin()]
        self.expect_load(1, 1)
        self.nginx.send_signal(signal.SIGHUP)
        self.nginx.wait_for_line("gracefully shutting down")
        return first, connections

    def test_old_and_new_workers_share_the_pool_through_a_reload(self):
        _, connections = self.worker_that_holds_the_slot()
        connections.append(self.begin())
        self.expect_load(1, 2)
        self.assertEqual(self.statuses(*connections), [200] * 3)
        self.nginx.wait_for_line("exited with code 0")

    def test_a_killed_worker_gives_back_its_slot_and_its_place(self):
        self.expected_alerts = 1
        worker, _ = self.worker_that_holds_the_slot()
        os.kill(worker, signal.SIGKILL)
        later = self.hold_slot(MAP)
        self.expect_load(1, 0)
        self.assertEqual(self.statuses(later), [200])

    def test_a_frozen_worker_does_too_and_carries_on_when_it_wakes(self):
        worker, connections = self.worker_that_holds_the_slot()
        os.kill(worker, signal.SIGSTOP)
        try:
            connections.append(self.hold_slot(MAP))
            self.expect_load(1, 0)
        finally:
            os.kill(worker, signal.SIGCONT)
        self.expect_load(2, 1)
        self.assertEqual(self.statuses(*connections), [200] * 3)

    def test_an_edit_adds_a_pool_and_resizes_it_under_load(self):
        self.settings["workers"] = 1
        self.start()
        self.policy_file.write_text(json.dumps(pooled(1)))
        self.nginx.wait_for_line("Reloaded the policy")
        connections = [self.hold_slot(), self.begin(), self.begin()]
        self.expect_load(1, 2)
        self.policy_file.write_text(json.dumps(pooled(2)))
        self.expect_load(2, 1)
        self.assertEqual(self.statuses(*connections), [200] * 3)

    def test_with_redis_the_workers_need_a_file_for_it(self):
        url = self.enterContext(RedisServer(self.folder)).url + "?deadline=30s"
        self.policy_file.write_text(json.dumps(pooled()))
        self.configure(url)
        tested = self.run_nginx("-t")
        self.assertNotEqual(tested.returncode, 0)
        self.assertIn("pools=PATH", tested.stderr)
        self.start(pooled(), url + "&pools=shared.pools")
        connections = [self.hold_slot(), self.begin()]
        self.expect_load(1, 1)
        self.assertEqual(self.statuses(*connections), [200, 200])


if __name__ == "__main__":
    unittest.main()
