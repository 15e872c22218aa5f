"""A process that is frozen while it holds the locks of a store file."""

import ctypes
import mmap
import os
import signal
import sys
from pathlib import Path

from support.processes import Process

# Of format version 1: where the named shards' locks lie.
FIRST_LOCK, SHARD_SIZE, SHARDS_AT = 8416, 192, 136


class FrozenHolder(Process):
    """Holds the lock of every shard of consumers once constructed, until it is killed."""

    def __init__(self, store_file: Path) -> None:
        super().__init__([sys.executable, "-B", "-m", "support.store_file", str(store_file)])
        self.wait_for_line("locked")


def lock_and_freeze(store_file: str) -> None:
    with open(store_file, "r+b") as file:
        head = mmap.mmap(file.fileno(), 128 * 1024)
    start = ctypes.addressof(ctypes.c_char.from_buffer(head))
    libc = ctypes.CDLL(None)
    for shard in range(ctypes.c_uint32.from_buffer(head, SHARDS_AT).value):
        lock = ctypes.c_void_p(start + FIRST_LOCK + shard * SHARD_SIZE)
        if libc.pthread_mutex_lock(lock) != 0:  # Its last holder has died.
            libc.pthread_mutex_consistent(lock)
    print("locked", flush=True)
    os.kill(os.getpid(), signal.SIGSTOP)


if __name__ == "__main__":
    lock_and_freeze(sys.argv[1])
