"""What the tests of real programs share."""
