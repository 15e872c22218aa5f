"""The C example gives the answers that every host gives."""

import signal
import unittest

from support import example_server, scenario


class ThroughC(example_server.ExampleScenario):
    def prompt_reload(self):
        self.server.send_signal(signal.SIGHUP)

    def test_it_logs_each_request_and_ends_cleanly(self):
        self.start()
        self.ask("roomy")
        self.ask("roomy", pixels=1024)
        self.assertEqual(self.server.stop(), 0)
        self.assertEqual(self.server.output.splitlines()[-2:],
                         ["200 allowed consumer=roomy cost=4 waited=0ms",
                          "422 too_expensive consumer=roomy cost=16 waited=0ms"])

    def test_a_body_past_the_limit_is_refused_with_or_without_a_length(self):
        self.start()
        body = b"x" * (2**20 + 1000)
        for sent in (body, iter([body])):
            self.assertEqual(self.send("/ows", example_server.FORM, "POST", sent).status, 413)

    def test_too_many_headers_are_refused_rather_than_dropped(self):
        self.start()
        for extra, status in ((97, 200), (98, 431)):  # Python adds Host and Accept-Encoding.
            headers = {**{f"X-{i}": "1" for i in range(extra)}, **example_server.KEY}
            self.assertEqual(self.send(scenario.get_map(), headers).status, status)


if __name__ == "__main__":
    unittest.main()
