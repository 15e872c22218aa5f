"""The manual's rule that strips a key's prefix."""

import re
import unittest

from apache_case import MAP, ApacheCase
from support import manual, scenario


class KeysInUrls(ApacheCase):
    def test_the_backend_gets_the_path_without_the_prefix_and_the_consumer_is_billed(self):
        guide = (manual.ROOT / "docs/guides/keys-in-urls.md").read_text()
        self.modules.append("rewrite")
        self.site += "".join(re.findall(r"^    (Rewrite.*\n)", guide, re.MULTILINE))
        self.start({**scenario.policy(), "identity": {"path_prefix": "/k/{key}"}})
        response = self.send(f"/k/{scenario.KEYS['roomy']}{MAP}", {})
        self.assertEqual((response.status, response.headers["X-Quota-Used"]), (200, "4"))
        self.assertEqual(self.send(f"/k/wrong{MAP}", {}).status, 401)
        self.assertEqual(self.upstream.targets, [MAP])


if __name__ == "__main__":
    unittest.main()
