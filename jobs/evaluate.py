"""`shotindex evaluate` as a Spark application, with the same arguments. See docs/clusters.md."""

import sys

from shotindex.cli import main

if __name__ == "__main__":
    main(["evaluate", *sys.argv[1:]])
