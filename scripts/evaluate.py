#!/usr/bin/env python3
"""The command line of Mallawaarachchi's article: `python evaluate.py --clustered FILE --goldstandard FILE`.

It takes all of parallel-eval's options, runs under mpirun too, and ends with the article's result lines.
"""

from typing import TYPE_CHECKING

from parallel_eval.__main__ import main

if TYPE_CHECKING:
    from parallel_eval import Result

LINES = {"Precision": "precision", "Recall": "recall", "F1-score": "f1", "ARI": "ari"}


def result_lines(result: "Result") -> str:
    lines = []
    for scores in result.results:
        lines += ["", "Evaluation Results:"]
        for title, name in LINES.items():
            value = scores.indices.get(name)
            lines.append(f"{title} = {float('nan') if value is None else value * 100}")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    main(result_lines)
