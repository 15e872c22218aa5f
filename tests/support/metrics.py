"""Reads a scrape."""

import re


def series(scrape: bytes, pattern: str) -> int:
    """The sum of the series whose names and labels match. There must be one."""
    values = re.findall(rf"^(?:{pattern}) (\S+)$", scrape.decode(), re.MULTILINE)
    if not values:
        raise LookupError(f"the scrape has no {pattern}")
    return sum(int(float(value)) for value in values)


def pool_load(scrape: bytes) -> tuple[int, int]:
    """The slots in use and the queue's length, of all pools together."""
    return (series(scrape, r"tilegate_pool_slots_in_use\S*"),
            series(scrape, r"tilegate_pool_queue_length\S*"))


def waiting_units(scrape: bytes) -> int:
    return series(scrape, "tilegate_journal_units")


def admitted_error(scrape: bytes) -> int:
    """The units that are lost or unknown."""
    return series(scrape, r"tilegate_\w*(?:lost|unknown)\w*units\w*")
