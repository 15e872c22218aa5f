"""How calls are read, and the examples that make them."""

import unittest

import grpc
from google.protobuf import json_format

import envoy_model
import rls_case
from envoy_model import OK, question
from support.processes import DEADLINE
from support.scenario import KEYS, get_map, policy

MAP = {"method": "GET", "path": get_map()}
ROOMY = {"api_key": KEYS["roomy"]}
ROOMY_HEADER = {"X-Api-Key": KEYS["roomy"]}


def open_policy(**settings):
    return {**policy(), "anonymous": {"quota_tier": "Bursty"}, **settings}


class Descriptors(rls_case.RlsCase):
    def header(self, name, *descriptors):
        return envoy_model.respond(self.call(question(*descriptors))).headers[name]

    def remaining(self, headers=None, **connection):
        return self.send(get_map(), headers or {}, **connection).headers["X-RateLimit-Remaining"]

    def check_rejected(self, message, code, words=""):
        with self.assertRaises(grpc.RpcError) as raised:
            self.stub(message, timeout=DEADLINE)
        self.assertEqual(raised.exception.code(), code)
        self.assertIn(words, raised.exception.details())

    def test_anonymous_callers_count_by_address(self):
        self.start(open_policy())
        addresses = ["192.0.2.1", "192.0.2.1", "192.0.2.2", "2001:db8::1", "fe80::1%2", None, None]
        self.assertEqual([self.remaining(address=address) for address in addresses],
                         ["6", "2", "6", "6", "6", "6", "2"])

    def test_only_a_trusted_proxy_names_the_client(self):
        self.start(open_policy(trusted_proxies=["198.51.100.0/24"]))
        forwarded = {"X-Forwarded-For": "192.0.2.7"}
        self.assertEqual([self.remaining(address="192.0.2.7"),
                          self.remaining(forwarded, address="192.0.2.8"),
                          self.remaining(forwarded, address="198.51.100.1")], ["6", "6", "2"])

    def test_all_descriptors_are_one_request(self):
        self.start()
        self.assertEqual(self.header("X-Quota-Used", MAP, ROOMY, MAP, {"generic_key": "x"}), "4")

    def test_key_is_found_under_a_renamed_header(self):
        self.start(open_policy(identity={"header": "x-token"}))
        self.assertEqual(self.header("X-RateLimit-Policy", MAP, ROOMY), "Roomy")

    def test_envoy_may_name_the_consumer_or_the_session(self):
        self.start(open_policy())
        self.assertEqual(self.header("X-RateLimit-Policy", MAP, {"consumer": "thrifty"}), "Thrifty")
        self.assertEqual(
            self.header("X-RateLimit-Policy", MAP, {"consumer": "new", "tier": "Roomy"}), "Roomy")
        self.assertEqual([self.header("X-RateLimit-Remaining", MAP, {"session": session})
                          for session in "aba"], ["6", "6", "2"])

    def test_a_route_may_name_the_domain(self):
        content = policy()
        content["domains"].append({"name": "other", "cost": content["domains"][0]["cost"]})
        self.start(content)
        other = {"tilegate": {"domain": "other"}}
        self.assertEqual([self.remaining(ROOMY_HEADER, route_metadata=metadata)
                          for metadata in (None, other, None)], ["96", "96", "92"])

    def test_the_host_chooses_the_channel(self):
        content = policy()
        content["domains"][0]["channels"][0]["host"] = "maps.example.com"
        self.start(content)
        self.assertEqual([self.send(get_map(), {**ROOMY_HEADER, ":authority": host}).status
                          for host in ("maps.example.com", "www.example.com")], [200, 404])

    def test_a_post_that_may_have_a_priced_body_is_refused(self):
        content = policy()
        content["domains"].append({"name": "data", "channels": [
            {"name": "upload", "url_path": "/upload", "kind": "write"}]})
        self.start(content)
        for target, length, status in ((get_map(), None, 400), (get_map(), "90", 400),
                                       (get_map(), "2000000", 413), (get_map(), "0", 200),
                                       ("/upload", None, 200), ("/upload", "90", 200)):
            with self.subTest(target=target, length=length):
                headers = {**ROOMY_HEADER, **({"Content-Length": length} if length else {})}
                self.assertEqual(self.send(target, headers, "POST").status, status)

    def test_prices_and_preflights_are_answered(self):
        self.start(open_policy(cors=["https://app.example.com"]))
        prices = self.send("/.well-known/tilegate", ROOMY_HEADER)
        self.assertEqual((prices.status, prices.json()["consumer"]), (200, "roomy"))
        preflight = self.send(get_map(), {"Origin": "https://app.example.com",
                                          "Access-Control-Request-Method": "GET",
                                          "Access-Control-Request-Headers": "x-api-key"}, "OPTIONS")
        self.assertEqual((preflight.status, preflight.headers["Access-Control-Allow-Origin"],
                          preflight.headers["Access-Control-Allow-Headers"]),
                         (204, "https://app.example.com", "x-api-key"))

    def test_envoys_own_errors_keep_their_status(self):
        self.start()
        self.ask("roomy")
        self.assertEqual(envoy_model.local_status(self.verdict, 504), 504)

    def test_a_url_in_latin_1_is_charged(self):
        self.start()
        message = question({**MAP, **ROOMY, "path": get_map() + "&TITLE=Z~rich"})
        verdict = self.stub(message.SerializeToString().replace(b"Z~rich", b"Z\xfcrich"),
                            timeout=DEADLINE)
        self.assertEqual(envoy_model.respond(verdict).headers["X-Quota-Used"], "4")

    def test_a_faulty_configuration_is_named_and_charges_nothing(self):
        self.start()
        with_limit = question({**MAP, **ROOMY})
        with_limit.descriptors[0].limit.requests_per_unit = 5
        only_looking = question({**MAP, **ROOMY})
        # A `hits_addend` of 0, which is newer than the client's messages.
        only_looking.descriptors[0].MergeFromString(b"\x1a\x00")
        for faulty, words in (
                (question(ROOMY), "'method' and 'path'"),
                (question({"path": get_map()}, ROOMY), "'method' and 'path'"),
                (question(MAP, ROOMY, {"api_key": KEYS["bursty"]}), "'api_key' two different"),
                (question(MAP, ROOMY, {"remote_address": "192.0.2"}), "not an IP address"),
                (question(MAP, ROOMY, hits_addend=2), "'hits_addend'"),
                (only_looking, "'hits_addend'"),
                (with_limit, "'limit'"),
                (question(ROOMY, *[MAP] * 64), "64 descriptors"),
                (question(MAP, ROOMY, {f"h{i}": "" for i in range(65)}), "64 entries")):
            with self.subTest(words):
                self.check_rejected(faulty.SerializeToString(), grpc.StatusCode.INVALID_ARGUMENT,
                                    words)
        verdict = self.call(question(MAP, ROOMY, hits_addend=1))
        self.assertEqual(envoy_model.respond(verdict).headers["X-Quota-Used"], "4")
        self.channel.close()
        self.server.stop()
        self.assertEqual(self.server.output.count("Rejected a call"), 1)
        self.assertNotIn("key-of-", self.server.output)

    def test_messages_are_bounded(self):
        self.start()
        self.assertEqual(self.send(get_map() + "&a=" + "a" * 200_000, ROOMY_HEADER).status, 414)
        too_long = question({**MAP, "path": "/" + "a" * 256 * 1024})
        self.check_rejected(too_long.SerializeToString(), grpc.StatusCode.RESOURCE_EXHAUSTED)
        self.assertEqual(self.call(question(MAP, ROOMY)).overall_code, OK)


class Examples(rls_case.RlsCase):
    def test_envoy_configuration_fits_the_api(self):
        bootstrap = envoy_model.parse(envoy_model.BOOTSTRAP, "envoy.config.bootstrap.v3.Bootstrap")
        service = envoy_model.MANAGER["http_filters"][0]["typed_config"]["rate_limit_service"]
        self.assertIn(service["grpc_service"]["envoy_grpc"]["cluster_name"],
                      [cluster.name for cluster in bootstrap.static_resources.clusters])

    def test_the_circuit_breaker_leaves_room_for_calls_that_wait(self):
        bootstrap = envoy_model.parse(envoy_model.BOOTSTRAP, "envoy.config.bootstrap.v3.Bootstrap")
        limits, = bootstrap.static_resources.clusters[0].circuit_breakers.thresholds
        self.assertGreater(min(limits.max_requests.value, limits.max_pending_requests.value), 65536)

    def test_a_misspelt_field_would_be_noticed(self):
        with self.assertRaises(json_format.ParseError):
            envoy_model.parse({"typed_config": {**envoy_model.MANAGER, "use_remote_adress": True}},
                              "envoy.config.listener.v3.Filter")

    def test_istio_patches_fit_the_api_and_do_the_same(self):
        patches = {patch["applyTo"]: patch["patch"]["value"]
                   for patch in envoy_model.example("istio.yaml")["spec"]["configPatches"]}
        envoy_model.parse(patches["HTTP_FILTER"],
                          "envoy.extensions.filters.network.http_connection_manager.v3.HttpFilter")
        envoy_model.parse(patches["NETWORK_FILTER"], "envoy.config.listener.v3.Filter")
        self.assertEqual(patches["VIRTUAL_HOST"], {"rate_limits": envoy_model.RATE_LIMITS})
        self.assertEqual(patches["NETWORK_FILTER"]["typed_config"]["local_reply_config"],
                         envoy_model.MANAGER["local_reply_config"])

    def test_the_policy_serves_tiles_with_and_without_a_key(self):
        self.start_host(envoy_model.EXAMPLES / "policy.yaml", "memory:")
        for headers, tier in (({}, "Public"), ({"X-Api-Key": "demo"}, "Pro")):
            response = self.send("/tiles/3/1/2.png", headers)
            self.assertEqual((response.status, response.headers["X-RateLimit-Policy"]), (200, tier))
        self.assertNotIn("warning", self.server.output)


if __name__ == "__main__":
    unittest.main()
