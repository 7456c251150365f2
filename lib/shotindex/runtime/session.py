"""Finding a Spark session, or starting a local one, and the settings that every stage needs."""

import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib import resources
from pathlib import Path
from urllib.parse import unquote

from platformdirs import user_cache_path, user_log_path
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from shotindex.errors import DamageError, InputError, ShotIndexError
from shotindex.media.locations import S3_SCHEMES, s3_server
from shotindex.runtime import versions

_OURS = "spark.shotindex.local"
_DEFAULT_DISK = "spark.hadoop.fs.defaultFS"
_BULKY = ("image", "previous_image", "code", "arrays")
_DAMAGED = re.compile(
    r"(?:error while reading file|FileNotFoundException: File|DELTA_TRUNCATED_TRANSACTION_LOG\])"
    r" (?:file:)?(.+?\.(?:parquet|json))"
    r"|(?:file:)?(\S+) is not a Parquet file"
)
_NEEDED = {
    # Rows hold pictures and codes. With the default sizes, a few batches of them fill the heap.
    "parquet.block.size": "8388608",
    # Pictures and codes do not repeat.
    **{f"parquet.enable.dictionary#{name}": "false" for name in _BULKY},
    "spark.sql.files.maxPartitionBytes": "64m",
    # A larger table from the driver would be carried, row by row, through every step of planning.
    "spark.sql.execution.arrow.localRelationThreshold": "256k",
}


def session_on_offer() -> bool:
    """Whether there is an active session, or one from spark-submit or SPARK_REMOTE."""
    active = SparkSession.getActiveSession()
    theirs = active is not None and not _is_ours(active)
    return theirs or bool({"PYSPARK_GATEWAY_PORT", "SPARK_REMOTE"} & os.environ.keys())


def _is_ours(spark: SparkSession) -> bool:
    with suppress(PySparkException):  # serverless runtimes raise for a key that they do not know
        return spark.conf.get(_OURS, None) is not None
    return False


def find_session(*places: str, more_settings: Mapping[str, str] | None = None) -> SparkSession:
    """A local one starts with the jars for `places`, and with `more_settings`."""
    if active := SparkSession.getActiveSession():
        return active
    on_interrupt = signal.getsignal(signal.SIGINT)
    spark = (
        SparkSession.builder.getOrCreate()
        if session_on_offer()
        else _start_local(places, more_settings or {})
    )
    if on_interrupt is not signal.default_int_handler:  # the caller's, which Spark has replaced
        with suppress(ValueError):  # outside the main thread, it has not
            signal.signal(signal.SIGINT, on_interrupt)
    return spark


def hadoop_setting(spark: SparkSession, key: str) -> str | None:
    """Empty if it is not set, and None if the runtime will not say."""
    with suppress(PySparkException):
        return str(spark.sql(f"SET {key}").collect()[0].value).replace("<undefined>", "")
    return None


def plainly_local() -> bool:
    """Whether a Spark of our own would take a path with no scheme for one on this disk."""
    return _written_settings().get(_DEFAULT_DISK, "file:").startswith("file:")


def log_file() -> Path:
    return user_log_path("shotindex", ensure_exists=True) / "spark.log"


def local_settings(*places: str) -> dict[str, str]:
    """conf/local.conf, with the user's file on top and the jars for `places`."""
    from shotindex.runtime.jars import class_path  # a runtime with its own Spark never needs it

    settings = _written_settings()
    schemes = {each.partition("://")[0] for each in (*places, *settings.values())}
    on_s3 = not schemes.isdisjoint(S3_SCHEMES)
    path = {f"spark.{side}.extraClassPath": class_path(s3=on_s3) for side in ("driver", "executor")}
    return path | (_s3_settings() if on_s3 else {}) | settings


def _written_settings() -> dict[str, str]:
    text = (resources.files("shotindex.conf") / "local.conf").read_text()
    if extra := os.environ.get("SHOTINDEX_SPARK_CONF"):
        text += "\n" + Path(extra).read_text()
    return dict(re.findall(r"^[ \t]*([^#\s=]+)[ \t=]+(.*\S)", text, re.MULTILINE))


def _s3_settings() -> dict[str, str]:
    """Have Hadoop find the server and the credentials as the readers of media do."""
    endpoint, region = s3_server()
    settings = {
        **{f"fs.{each}.impl": "org.apache.hadoop.fs.s3a.S3AFileSystem" for each in S3_SCHEMES},
        "fs.s3a.aws.credentials.provider": versions.aws_credentials_chain(),
        "fs.s3a.endpoint": endpoint,
        "fs.s3a.path.style.access": endpoint and "true",
        "fs.s3a.endpoint.region": region,
    }
    return {f"spark.hadoop.{key}": value for key, value in settings.items() if value}


@contextmanager
def configured(spark: SparkSession, settings: Mapping[str, str] | None = None) -> Iterator[None]:
    """Apply some settings for a while: by default, those that the stages need."""
    before = {}
    for key, value in (settings or _NEEDED | versions.batch_limit(spark)).items():
        with suppress(PySparkException):  # serverless runtimes refuse most settings
            old = spark.conf.get(key, None)
            spark.conf.set(key, value)
            before[key] = old
    try:
        with explaining():
            yield
    finally:
        for key, old in before.items():
            with suppress(Exception):  # the session may have died, which the error above says
                spark.conf.unset(key) if old is None else spark.conf.set(key, old)


@contextmanager
def explaining() -> Iterator[None]:
    """Turn the failures that users can mend into errors that say how."""
    try:
        yield
    except Exception as error:
        if isinstance(error, ShotIndexError) or (better := _explained(error)) is None:
            raise
        raise better from error


def _explained(error: Exception) -> ShotIndexError | None:
    text = str(error)
    if raised := re.search(r"^shotindex\.errors\.(InputError|ShotIndexError): (.*)", text, re.M):
        return (InputError if raised[1] == "InputError" else ShotIndexError)(raised[2])
    if _jvm_has_ended():
        return ShotIndexError(
            "Spark has stopped, perhaps for want of memory. Finished work is kept: run the same "
            f"command again. A local Spark's log is {log_file()}."
        )
    if found := _DAMAGED.search(text):
        path = re.sub("^/+", "/", unquote(found[1] or found[2]))
        return DamageError(f"{path} is missing or cannot be read")
    if re.search("DELTA_(VERSIONS_NOT_CONTIGUOUS|STATE_RECOVER_ERROR)", text):
        return DamageError("an entry of a table's Delta log is missing")
    if "Python worker exited unexpectedly" in text:
        return ShotIndexError(
            "A worker was killed again and again, perhaps for want of memory. Finished work is "
            "kept: run the same command again, on fewer cores or with more memory."
        )
    if "No space left on device" in text or "Disk quota exceeded" in text:
        return ShotIndexError(
            "The disk is full. Finished work is kept: free some space, and run the same command "
            "again. `shotindex vacuum --keep-days 0` frees what only time travel needs."
        )
    if "bigger than spark.driver.maxResultSize" in text:
        return ShotIndexError(
            "The driver was sent more than Spark allows. Raise spark.driver.maxResultSize and "
            "spark.driver.memory, which for a local Spark go in the file SHOTINDEX_SPARK_CONF."
        )
    if "MEMORY_LIMIT" in text:
        return ShotIndexError(
            "A task needed more memory than this runtime gives one. Train on fewer keyframes, such "
            "as with --set max_keyframes=8000, or use a cluster that is not serverless."
        )
    if "No module named 'shotindex'" in text:
        return ShotIndexError(
            "The executors cannot import shotindex. Install its wheel on the cluster, or pass "
            "dist/shotindex.zip to --py-files."
        )
    if failed := re.search(
        r"\[[A-Z_.]+\] .* SQLSTATE: 22\w{3}", text
    ):  # such as a division by zero
        return InputError(failed[0])
    return None


def local_is_running() -> bool:
    return (process := _local_jvm()) is not None and process.poll() is None


def end_local() -> None:
    """Spark deletes its temporary files as it ends."""
    if process := _local_jvm():
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(20)
        process.kill()


def _local_jvm() -> "subprocess.Popen[bytes] | None":
    """Of a Spark that this process started."""
    context = getattr(sys.modules["pyspark"], "SparkContext", None)
    return getattr(getattr(context, "_gateway", None), "proc", None)


def _jvm_has_ended() -> bool:
    process = _local_jvm()
    with suppress(subprocess.TimeoutExpired):
        return process is not None and process.wait(0.2) is not None
    return False


def _start_local(places: Sequence[str], more_settings: Mapping[str, str]) -> SparkSession:
    _check_java()
    os.environ["PYSPARK_PYTHON"] = sys.executable
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    versions.silence_query_logs()
    ours = {
        _OURS: "true",
        _DEFAULT_DISK: "file:///",  # whatever Hadoop on this machine is set up for
        # Spark would otherwise leave this folder, empty, wherever the command was run.
        "spark.sql.warehouse.dir": str(user_cache_path("shotindex") / "warehouse"),
    }
    builder = SparkSession.builder.appName("shotindex").config(
        map={**ours, **local_settings(*places), **more_settings}
    )
    try:
        with _output_to(log_file()):
            spark = builder.getOrCreate()
    except PySparkException as error:
        raise ShotIndexError(f"Spark did not start; {log_file()} says why.") from error
    versions.silence_accumulator_server(spark)
    return spark


def _check_java() -> None:
    home = os.environ.get("JAVA_HOME")
    java = shutil.which("java", path=str(Path(home, "bin")) if home else None)
    said = subprocess.run([java, "-version"], capture_output=True, text=True).stderr if java else ""
    found = re.search(r'version "(\d+)', said)
    if not found or int(found[1]) < 17:
        raise ShotIndexError(
            "Spark needs Java 17 or later: install it (for example `apt install default-jre` or "
            "`brew install openjdk@21`) and put it on PATH, or point JAVA_HOME at it."
        )


@contextmanager
def _output_to(log: Path) -> Iterator[None]:
    """Processes that are started meanwhile write to `log` for as long as they live."""
    fresh = log.exists() and log.stat().st_size > 2**24
    saved = {stream: os.dup(stream) for stream in (1, 2)}
    sys.stdout.flush()
    with log.open("w" if fresh else "a") as file:
        try:
            for stream in saved:
                os.dup2(file.fileno(), stream)
            yield
        finally:
            for stream, original in saved.items():
                os.dup2(original, stream)
                os.close(original)
