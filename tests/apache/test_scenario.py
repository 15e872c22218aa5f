"""The scenario that all hosts share."""

import unittest

from apache_case import ApacheCase
from support import scenario


class Event(ApacheCase, scenario.Scenario):
    mpm = "event"


class Prefork(ApacheCase, scenario.Scenario):
    mpm = "prefork"


if __name__ == "__main__":
    unittest.main()
