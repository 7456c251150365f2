"""What shotindex tells the user while it works. All of it goes to standard error."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from rich.console import Console

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
_reminders: ContextVar[list[str]] = ContextVar("reminders")


def say(message: str) -> None:
    console.print(message)


def remind(message: str) -> None:
    """Say something of the index that stays true until it changes, unlike news of work done."""
    say(message)
    _reminders.get([]).append(message)


@contextmanager
def keeping_reminders() -> Iterator[list[str]]:
    token = _reminders.set([])
    try:
        yield _reminders.get()
    finally:
        _reminders.reset(token)


def listed(names: Sequence[str], most: int = 5) -> str:
    """Such as `a, b, c and 20 more`."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def counted(count: int, noun: str) -> str:
    """Such as `1 file` or `2,000 files`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
