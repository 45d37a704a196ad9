"""Follows crdsync's requests in the audit log, so that a kill or a race is timed by progress and not by the clock."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def after_requests(log: Path, about: str, count: int, action: Callable[[], None]) -> Iterator[None]:
    """Runs the action on a thread, if crdsync makes that many requests that name `about` while the context is open."""
    closed, subject = threading.Event(), about.encode()

    def follow(start: int) -> None:
        seen, partial = 0, b""
        with log.open("rb", buffering=0) as stream:
            stream.seek(start)
            while not closed.is_set():
                *lines, partial = (partial + stream.read()).split(b"\n")
                seen += sum(subject in line and b'"userAgent":"crdsync' in line for line in lines)
                if seen >= count:
                    action()
                    return
                time.sleep(0.01)

    follower = threading.Thread(target=follow, args=(os.path.getsize(log),))
    follower.start()
    try:
        yield
    finally:
        closed.set()
        follower.join()
