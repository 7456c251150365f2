"""What the command says before it starts Spark."""

import json
import subprocess
import sys

import pytest

from shotindex import access
from shotindex.cli import main
from shotindex.errors import ShotIndexError
from shotindex.media.synthetic import write_demo
from shotindex.runtime import jars, session, versions


@pytest.fixture(autouse=True)
def no_spark(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(access, "find_session", lambda *_: pytest.fail("Spark was started"))


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "shotindex", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "evaluate" in done.stdout
    assert not [name for name in ("pyspark", "numpy") if name in done.stderr]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run a.jpg --labels unknown.csv", "unknown.csv, row 2"),
        ("run a.jpg --labels torn.csv", "rows 2 and 3"),
        ("run a.jpg --labels good.csv --set sead=1", "Did you mean 'seed'"),
        ("run a.jpg --labels good.csv --set ingest.every_s=9", "ingest.every_s is 9"),
        ("run a.jpg --labels good.csv --concepts cra", "Did you mean 'car'"),
        ("run nowhere --labels good.csv", "no files at 'nowhere'"),
        ("train --set seed", "KEY=VALUE"),
        ("status --index typo", "no index at typo"),
        ("evaluate --depth 0", "depth is 0"),
        ("export --output x --format xml", "no export format 'xml'"),
        ("export --output x --format vtt --query q", "but not as vtt"),
        ("export --output x --format mp4 --query q --concepts a", "Leave out concepts"),
        ("export --output x --format otio --depth 3", "Leave out depth"),
        ("export --output x --handles 2", "Only edl, otio and mp4 have handles"),
        ("export --output x --format mp4 --handles -1", "handles is -1"),
        ("catalogue nothing.csv", "nothing.csv cannot be read"),
        ("run a.jpg", "A first run needs --labels or --names"),
        ("label good.csv --column when", "HEADING=NAME"),
        ("remove", "Name either media"),
    ],
)
def test_a_mistake_exits_with_2_and_leaves_no_trace(arguments, message, tmp_path, capsys):
    files = {"good": "a.jpg,car,1", "unknown": "b.jpg,car,1", "torn": "a.jpg,car,1\na.jpg,car,0"}
    for name, text in files.items():
        (tmp_path / f"{name}.csv").write_text(f"media,concept,present\n{text}\n")
    (tmp_path / "a.jpg").touch()
    with pytest.raises(SystemExit, match="2"):
        main(arguments.split())
    printed = capsys.readouterr()
    assert message in printed.err
    assert not printed.out
    assert len(list(tmp_path.iterdir())) == 4


def test_a_dry_run_estimates_and_writes_nothing(tmp_path, capsys):
    write_demo(tmp_path, clips=3)
    options = "--preset baseline --set encoders.words.words=32 --concepts kite --dry-run --json"
    main(f"run clips --labels labels.csv {options}".split())
    estimate = json.loads(capsys.readouterr().out)
    assert (estimate["files"], estimate["concepts"]) == (3, 1)
    assert 9 <= estimate["keyframes"] <= 15
    assert 0 < estimate["gigabytes"] < 0.001
    assert not (tmp_path / "index").exists()


def test_missing_java_and_missing_jars_say_what_to_do(monkeypatch, tmp_path):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    with pytest.raises(ShotIndexError, match="needs Java 17"):
        session._check_java()
    monkeypatch.delenv("SHOTINDEX_JARS", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with pytest.raises(ShotIndexError, match=r"bin/java: No such file.*set SHOTINDEX_MAVEN"):
        jars.class_path()


def test_a_failed_fetch_gives_the_network_error_and_not_the_resolvers_last_words():
    output = "\tServer access error at url https://mirror/a.pom (Connection refused)\n"
    output += "RuntimeException: [unresolved dependency: io.delta#delta-spark: not found]\n"
    assert "Connection refused" in jars._cause(output)
    assert "unresolved dependency" in jars._cause(output.partition("\n")[2])


@pytest.mark.parametrize("version", ["3.4.1", "5.0.0"])
def test_another_spark_is_refused_in_a_sentence(version):
    versions.check_version("3.5.4-amzn-0")
    with pytest.raises(ShotIndexError, match=f"runs on Spark 3.5 and 4, and this is {version}"):
        versions.check_version(version)
