"""What the clients know that they were served."""

import threading
import time
from collections import Counter, deque


class Ledger:
    """Units by consumer. Thread-safe."""

    def __init__(self) -> None:
        self.served = Counter[str]()
        self.unanswered = Counter[str]()  # Not served, but perhaps charged.
        self.cut_off = Counter[str]()  # Those of them that got no response.
        self.unreplicated = Counter[str]()  # Served, but perhaps forgotten.
        self.by_server = Counter[tuple[object, str]]()  # Served, by server and consumer.
        self.statuses = Counter[int]()
        self._recent: deque[tuple[float, str, int]] = deque(maxlen=10_000)
        self._last_death = 0.0
        self._lock = threading.Lock()

    def note(self, consumer: str, price: int, status: int, asked_at: float) -> None:
        """A status of 0 is no response."""
        with self._lock:
            self.statuses[status] += 1
            if status in (0, 503):
                self.unanswered[consumer] += price
                self.cut_off[consumer] += 0 if status else price
            elif status == 200:
                self.served[consumer] += price
                if asked_at < self._last_death:
                    self.unreplicated[consumer] += price
                else:
                    self._recent.append((time.monotonic(), consumer, price))

    def note_server(self, server: object, consumer: str, price: int) -> None:
        with self._lock:
            self.by_server[server, consumer] += price

    def note_primary_died(self, replicated_until: float) -> None:
        with self._lock:
            self._last_death = time.monotonic()
            for answered_at, consumer, price in self._recent:
                if answered_at > replicated_until:
                    self.unreplicated[consumer] += price
            self._recent.clear()

    def bounds(self, consumer: str) -> tuple[int, int]:
        """The least and the most that docs/reference/guarantees.md allows the bill to be."""
        served = self.served[consumer]
        return served - self.unreplicated[consumer], served + self.unanswered[consumer]
