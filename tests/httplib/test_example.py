"""The cpp-httplib example gives the answers that every host gives."""

import unittest

from support import example_server, scenario


class ThroughHttplib(example_server.ExampleScenario):
    def test_a_refusal_is_whole_whatever_range_was_asked(self):
        self.start()
        for wanted in ("bytes=0-9", "bytes=16384-32767", "bytes=0-1,4-5"):
            refused = self.send(scenario.get_map(1024), {**example_server.KEY, "Range": wanted})
            self.check_refused(refused, 422, "too_expensive", {})

    def test_a_client_cannot_name_its_own_address(self):
        self.start({**scenario.policy(), "anonymous": {"limit": 4, "limit_unit": "year"}})
        self.assertEqual([self.send(scenario.get_map(), {"REMOTE_ADDR": claimed}).status
                          for claimed in ("192.0.2.1", "192.0.2.2")], [200, 429])

    def test_a_multipart_form_is_refused_and_not_priced_by_its_query(self):
        self.start()
        body = b'--b\r\nContent-Disposition: form-data; name="WIDTH"\r\n\r\n4096\r\n--b--\r\n'
        headers = {**example_server.KEY, "Content-Type": "multipart/form-data; boundary=b"}
        self.assertEqual(self.send(scenario.get_map(), headers, "POST", body).status, 400)


if __name__ == "__main__":
    unittest.main()
