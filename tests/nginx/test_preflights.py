"""Where the policy has no `cors`, the backend may answer a preflight, but never with a map."""

import os
import socket
import unittest

from nginx_case import ROOMY, NginxCase
from support.processes import DEADLINE, Process, free_port, program, wait_until
from support.scenario import get_map

PREFLIGHT = {"Origin": "https://maps.example", "Access-Control-Request-Method": "GET"}
CORS = {"Access-Control-Allow-Origin": "https://maps.example"}

ECHO = """#!/bin/sh
printf 'X-Seen: %s %s\\r\\nContent-Type: text/plain\\r\\n\\r\\na map' "$REQUEST_URI" "$QUERY_STRING"
"""


class Preflights(NginxCase):
    def setUp(self):
        super().setUp()
        self.upstream.headers = CORS

    def serve(self, directives):
        self.settings["server"] = f"location / {{ {directives} }}"
        self.start()

    def check_proxied(self, directives, expected):
        self.serve(directives)
        response = self.send(get_map(), PREFLIGHT, "OPTIONS")
        self.assertEqual((response.status, response.body, self.upstream.targets),
                         (200, b"", [expected]))
        self.assertEqual(response.headers["Access-Control-Allow-Origin"], PREFLIGHT["Origin"])
        self.assertEqual(self.send(get_map(), ROOMY).body, b"a map")
        self.assertIn("GetMap", self.upstream.targets[1])

    def test_proxy_pass_without_a_uri(self):
        self.check_proxied("proxy_pass http://maps;", "/ows")

    def test_proxy_pass_with_a_uri(self):
        self.check_proxied("proxy_pass http://maps/maps/;", "/maps/ows")

    def test_request_uri(self):
        self.check_proxied("proxy_pass http://maps$request_uri;", "/ows")

    def test_args(self):
        self.check_proxied("proxy_pass http://maps$uri$is_args$args$arg_request;", "/ows")

    def test_a_rewrite_that_makes_a_query(self):
        self.check_proxied("rewrite ^ /mapserv?map=a break; proxy_pass http://maps;", "/mapserv")

    def test_copies_that_were_made_beforehand(self):
        self.check_proxied("set $whole $request_uri; set $query $args; set $backend maps;"
                           "proxy_pass http://$backend$whole$request_uri$query;", "/ows/ows")

    def test_a_query_that_spells_another_variable_leaves_it_alone(self):
        self.serve("set $backend maps; proxy_pass http://$backend;")
        self.assertEqual(self.send("/ows?maps", PREFLIGHT, "OPTIONS").status, 200)

    def test_fastcgi(self):
        script = self.folder / "echo"
        script.write_text(ECHO)
        script.chmod(0o755)
        port = free_port()
        backend = Process([program("FCGIWRAP"), "-s", f"tcp:127.0.0.1:{port}"])
        self.addCleanup(backend.stop)
        self.serve(f"""fastcgi_pass 127.0.0.1:{port}; fastcgi_param SCRIPT_FILENAME {script};
            fastcgi_param REQUEST_URI $request_uri; fastcgi_param QUERY_STRING $query_string;""")
        wait_until(lambda: self.send(get_map(), ROOMY).body == b"a map", "fcgiwrap")
        response = self.send(get_map(), PREFLIGHT, "OPTIONS")
        self.assertEqual((response.headers["X-Seen"].strip(), response.body), ("/ows", b""))

    def test_a_static_file_is_not_sent_even_if_nginx_is_told_to_serve_any_method(self):
        (self.folder / "ows").write_text("a map")
        os.chmod(self.folder / "ows", 0o644)
        self.serve("error_page 405 =200 $uri;")
        response = self.send(get_map(), PREFLIGHT, "OPTIONS")
        self.assertEqual((response.status, response.body), (200, b""))
        self.assertEqual(self.send(get_map(), ROOMY).body, b"a map")

    def test_nothing_follows_the_head_on_the_wire(self):
        self.serve("proxy_pass http://maps; proxy_buffering off;")
        head = "OPTIONS /ows HTTP/1.1\r\nHost: a\r\n" + "".join(
            f"{name}: {value}\r\n" for name, value in PREFLIGHT.items())
        with socket.create_connection(("127.0.0.1", self.port), DEADLINE) as connection:
            connection.sendall(f"{head}\r\n{head}Connection: close\r\n\r\n".encode())
            received = connection.makefile("rb").read()
        self.assertEqual(received.count(b"Content-Length: 0\r\n"), 2)
        self.assertNotIn(b"a map", received)

    def test_one_that_could_carry_a_request_some_other_way_is_not_passed_on(self):
        self.serve("proxy_pass http://maps$uri;")
        form = get_map().partition("?")[2].encode()
        for target, headers, body in (("/ows", {}, form), ("/ows", {}, iter([form])),
                                      ("/ows", {"Upgrade": "websocket"}, None),
                                      (get_map().replace("?", "%3F"), {}, None)):
            response = self.send(target, {**PREFLIGHT, **headers}, "OPTIONS", body)
            self.assertEqual((response.status, response.body), (204, b""))
        self.assertEqual(self.upstream.targets, [])


if __name__ == "__main__":
    unittest.main()
