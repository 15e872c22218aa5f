"""The scenario of every host, through gRPC."""

import unittest

import rls_case
from support import scenario


class ThroughGrpc(rls_case.RlsCase, scenario.Scenario):
    pass


if __name__ == "__main__":
    unittest.main()
