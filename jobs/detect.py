"""`shotindex detect` as a Spark application, with the same arguments. See docs/clusters.md."""

import sys

from shotindex.cli import main

if __name__ == "__main__":
    main(["detect", *sys.argv[1:]])
