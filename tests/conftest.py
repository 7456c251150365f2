import os

# As on Spark's workers. It also keeps the tests from fighting over cores.
for library in ("OMP", "OPENBLAS"):
    os.environ.setdefault(f"{library}_NUM_THREADS", "1")

# No test runs long enough to repay the JVM's optimising compiler.
# Without that compiler, the JVM would choose too small a cache for code.
os.environ.setdefault("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=400m")

# A command that a test runs leaves no process behind.
os.environ.setdefault("SHOTINDEX_IDLE_MINUTES", "0")
