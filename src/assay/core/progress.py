"""Word of long work, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

QUIET_SECONDS = 1.0  # work that ends sooner shows nothing
_LOG_SECONDS = 10.0  # between lines, where one cannot be redrawn


def announce(message: str) -> None:
    print(f"\r\x1b[K{message}" if sys.stderr.isatty() else message, file=sys.stderr, flush=True)


@contextmanager
def progress(label: str) -> Iterator[Callable[[float], None]]:
    """Yields a function to call with the share of the work that is done."""
    redraws = sys.stderr.isatty()
    due = time.monotonic() + (QUIET_SECONDS if redraws else _LOG_SECONDS)
    shown = False

    def advance(share: float) -> None:
        nonlocal due, shown
        if time.monotonic() >= due:
            due, shown = time.monotonic() + (0.1 if redraws else _LOG_SECONDS), True
            line = f"{label}: {share:.0%}"
            print(f"\r\x1b[K{line}" if redraws else line, end="" if redraws else "\n", file=sys.stderr, flush=True)

    try:
        yield advance
    finally:
        if shown and redraws:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
