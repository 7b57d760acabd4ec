"""Cleaning up when the process is told to end, which Python does for Ctrl-C alone."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_ENDING_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


class Terminated(SystemExit):
    """A signal ends the process, with the status that a shell gives to it."""

    def __init__(self, number: int, activity: str) -> None:
        super().__init__(f"Stopped by {signal.Signals(number).name} while {activity}.")
        self.code = self.status = 128 + number


@contextmanager
def unwinding_on_signals(activity: Callable[[], str]) -> Iterator[None]:
    """Inside, a signal that would kill the process raises `Terminated`. Handlers are left alone."""
    received: list[Terminated] = []

    def stop(number: int, frame: Any) -> None:
        if not received:  # A second signal must not cut the cleaning short.
            received.append(Terminated(number, activity()))
            raise received[0]

    may_handle = threading.current_thread() is threading.main_thread()
    numbers = [n for n in _ENDING_SIGNALS if may_handle and signal.getsignal(n) == signal.SIG_DFL]
    try:
        for number in numbers:
            signal.signal(number, stop)
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
        if received:  # A library may have turned it into an error of its own.
            raise received[0]
