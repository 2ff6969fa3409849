"""Scores a match list and a Newick tree as the locale of the environment has it, and prints their hierarchies."""

import json
import locale

from parallel_eval import evaluate

locale.setlocale(locale.LC_ALL, "")
links = evaluate(clustered="links.csv", goldstandard="gold.csv")
tree = evaluate(tree="tree.nwk", goldstandard="gold.csv")
print(json.dumps([locale.localeconv()["decimal_point"], links.to_dict()["hierarchy"], tree.to_dict()["hierarchy"]]))
