"""The resident's program, which `options.open_to_read` starts. See `runtime.resident`."""

import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Sequence

from shotindex.cli import app, explained
from shotindex.cli.options import IN_RESIDENT, prepare_for_spark
from shotindex.runtime.residing import Resident


def reside(setting: str, inode: str) -> None:
    prepare_for_spark()
    from shotindex.runtime.session import end_local, find_session, local_is_running

    scratch = os.environ["SHOTINDEX_SCRATCH"] = tempfile.mkdtemp(prefix="shotindex-")

    def clear_up() -> None:
        shutil.rmtree(scratch, ignore_errors=True)
        end_local()

    resident = Resident(setting, int(inode), clear_up)
    signal.signal(signal.SIGTERM, lambda *_: resident.leave())
    try:
        # Other users of the machine could otherwise talk to the ports that Spark opens on loopback.
        find_session(more_settings={"spark.authenticate": "true"})
        resident.serve(_run, local_is_running)
    finally:
        resident.leave()


def _run(arguments: Sequence[str]) -> int | None:
    from shotindex.query.read_only import ReadOnlyError

    try:
        with explained():
            try:
                app(arguments, prog_name="shotindex", obj=IN_RESIDENT)
            except ReadOnlyError:
                return None
    except SystemExit as ended:
        return int(ended.code or 0)
    return 0


if __name__ == "__main__":
    reside(*sys.argv[1:])
