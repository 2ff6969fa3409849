"""The library's errors and warnings name its keywords, and its warnings are raised."""

import inspect
import warnings
from pathlib import Path

import pandas as pd
import pytest
from helpers import refusal, write

from parallel_eval import ConfusionMatrix, InputError, InputWarning, evaluate
from parallel_eval.api.arguments import VALUE_TYPES
from parallel_eval.api.messages import Messages
from parallel_eval.api.values import INPUTS
from parallel_eval.cli.arguments import build_parser

FEW_MATCH = {"clustered": {"a": 1, "x": 1, "y": 2, "z": 2}, "goldstandard": {"a": 1, "b": 1, "c": 2, "d": 2}}


def reworded(message, **keywords):
    with pytest.raises(InputError) as caught, Messages(keywords):
        raise InputError(message)
    return str(caught.value)


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Give --by-row; or --gold-id 2 --gold-label 1.", "Give `by_row=True`; or `gold_id=2` `gold_label=1`."),
        ("Give --duplicates drop, or --memory 40M.", "Give `duplicates='drop'`, or `memory='40M'`."),
        ("--trim-ids ';' cuts; --trim-ids space too.", "`trim_ids=';'` cuts; `trim_ids='space'` too."),
        ("--gold-header no, or --gold-header says.", "`gold_header=False`, or `gold_header` says."),
        ("(--weight, --weights) --clustered-missing -1", "(`weight`, `weights`) `clustered_missing=-1`"),
        ("the objects' classes, --unclustered, 'b'", "the objects' classes, `unclustered`, 'b'"),
        ("--unclustered dropped --levels 3", "`unclustered` dropped `levels=True` 3"),
        ("Give -c and -g, or repeat -c.", "Give `clustered` and `goldstandard`, or give `clusterings`."),
        ("Repeat --clustered-label.", "Give a list as `clustered_label`."),
        ("One has 'it's --by-row x', and a/--tree and --tree.csv; zstd --long=31.", None),
    ],
)
def test_flags_become_keywords(message, expected):
    assert reworded(message) == (expected or message)


def test_every_option_has_a_keyword_and_a_type():
    assert {*VALUE_TYPES, *INPUTS, "comm"} == set(inspect.signature(evaluate).parameters)
    of_the_command = {"format", "check", "serial", "quiet", "version"}
    for action in build_parser()._actions:
        for option in action.option_strings if action.dest not in {*of_the_command, "help"} else ():
            assert reworded(f"Give {option}.").startswith(f"Give `{action.dest}")


def test_the_users_own_text_stays():
    path = write("run -c 5 --tree x.csv", "key,--root,-g\nx,1,1\ny,2,2\nz,2,2\n")
    for given in (path, [Path(path)]):
        message = refusal(clustered=given, goldstandard=[1], clustered_label="a --by-row b")
        assert message.startswith(f"{path}: no column is 'a --by-row b', which `clustered_label` asks for.")
        assert "2 --root, 3 -g" in message
    assert "mcl -o 2 has 2 rows" in refusal(clusterings={"mcl -o 2": [1, 2]}, goldstandard=[1])


@pytest.mark.parametrize(
    "call", [evaluate, ConfusionMatrix.of, lambda **sides: ConfusionMatrix().update(**sides)], ids=range(3)
)
def test_a_warning_is_raised_once_at_the_callers_line(call):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = call(**FEW_MATCH)
        repr(result)
    (warning,) = caught
    assert (warning.category, warning.filename) == (InputWarning, __file__)
    assert "Only 1 of" in str(warning.message) and "--" not in str(warning.message)
    if call is evaluate:
        assert result.warnings == [str(warning.message)]


def test_a_confusion_matrix_names_keywords():
    with pytest.raises(InputError, match="`clustered_missing` can be given"):
        ConfusionMatrix.of(clustered=[1], goldstandard=[1], clustered_missing=range(999))
    with pytest.raises(InputError, match="Give it with `clustered` or `goldstandard`"):
        ConfusionMatrix.load(write("m.csv", pd.Series([1, 2, 2], [*"abc"], name="label").to_csv(index_label="id")))
    with pytest.warns(InputWarning, match="`gold_missing` names") as caught:
        ConfusionMatrix.of(clustered=[1], goldstandard=[1]).score(gold_missing="x")
    assert [warning.filename for warning in caught] == [__file__]
