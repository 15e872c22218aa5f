"""From `tilegate init --host` to a metered map, in at most three commands."""

import unittest

import init_case


class Init(init_case.InitCase):
    def test_apache(self):
        self.check_host("apache", "APACHE_PROGRAM")

    def test_caddy(self):
        self.check_host("caddy", "CADDY_PROGRAM")

    def test_nginx(self):
        self.check_host("nginx", "NGINX_PROGRAM")


if __name__ == "__main__":
    unittest.main()
