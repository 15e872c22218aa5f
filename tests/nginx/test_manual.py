"""The manual's blocks of nginx configuration."""

import re
import unittest

from nginx_case import NginxCase
from support import manual
from support.processes import program

GUIDES = manual.ROOT / "docs" / "guides"
SCRATCH_PATHS = "".join(f"{use}_temp_path temporary;"
                        for use in ("client_body", "proxy", "fastcgi", "scgi", "uwsgi"))


class Manual(NginxCase):
    def test_nginx_accepts_them(self):
        [example] = manual.blocks(GUIDES / "nginx.md", "nginx")
        [policy] = manual.blocks(GUIDES / "nginx.md", "yaml")
        [log_format] = manual.blocks(GUIDES / "choosing-limits.md", "nginx")
        example = re.sub(r"/usr/\S+\.so", program("NGINX_MODULE"), example)
        example = example.replace("/var/lib/nginx", str(self.folder))
        example = example.replace("http {", f"http {{ access_log off; {SCRATCH_PATHS} {log_format}")
        example = example.replace("listen 8080;", f"listen 127.0.0.1:{self.port};")
        (self.folder / "nginx.conf").write_text(example + "pid nginx.pid;")
        (self.folder / "tilegate.yaml").write_text(policy)
        result = self.run_nginx("-t")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertTrue((self.folder / "tilegate-counters").exists())


if __name__ == "__main__":
    unittest.main()
