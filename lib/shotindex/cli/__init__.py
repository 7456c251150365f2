"""The command line. Results go to standard output, and everything else to standard error."""

import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import typer

from shotindex.cli import finding, loading, teaching, upkeep
from shotindex.cli.options import TYPED
from shotindex.errors import InputError, ShotIndexError

app = typer.Typer(
    description="Learn a detector per concept, and score every shot of a video archive.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for subject in (loading, finding, teaching, upkeep):
    app.add_typer(subject.app)


def main(arguments: Sequence[str] | None = None) -> None:
    """Returns on success, since job runners take any SystemExit for a failure."""
    with explained(), _interruptible():
        app(arguments, prog_name="shotindex", obj=TYPED if arguments is None else None)


@contextmanager
def explained() -> Iterator[None]:
    """Exit with a sentence and a code on the errors that we foresee, and not at all on success."""
    try:
        yield
    except SystemExit as ended:
        if ended.code:
            raise
    except (ShotIndexError, OSError) as error:
        print(f"shotindex: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)


@contextmanager
def _interruptible() -> Iterator[None]:
    """End at once on Ctrl-C, which is as safe as any other kill.

    Spark's own handler would first talk to a JVM that has had the same signal, and fail at length.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def stop(*_: object) -> None:
        os.write(2, b"\rshotindex: Interrupted. Finished work is kept: run it again to go on.\n")
        os._exit(130)

    before = signal.signal(signal.SIGINT, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
