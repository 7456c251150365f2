"""Inferred AP in Spark SQL beside what NIST's scorer printed for the same run and judgments."""

import pandas as pd

from benchmarks.measuring import data_folder
from shotindex import Index


def main():
    folder = data_folder(__doc__) / "trecvid"
    ours = Index(None, "unused").evaluate_run(folder / "qrels.txt", folder / "run.txt", depth=1000)
    found = {topic: each["ap"] for topic, each in ours["concepts"].items()} | {"all": ours["map"]}
    printed = pd.read_csv(
        folder / "expected.txt", sep=r"\s+", names=["name", "topic", "value"], dtype=str
    )
    expected = printed[printed.name == "infAP"].set_index("topic").value
    same = sum(f"{found[topic]:.4f}" == value for topic, value in expected.items())
    print(
        f"Mean infAP {ours['map']:.4f}; {same} of {len(expected)} figures agree to four decimals."
    )


if __name__ == "__main__":
    main()
