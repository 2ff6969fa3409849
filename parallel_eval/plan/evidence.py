"""Chooses the ids of two inputs together: the pair of candidates, one from each, whose values agree.

Among the pairs that agree about as well as the best, freedom from repeats decides, and then the names. If another
of them has as much to speak for it and pairs the rows differently, the inputs are refused.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from parallel_eval.data.columns import Array, distinct
from parallel_eval.plan.candidates import NEARLY_UNIQUE, Candidate

# Takes a candidate of the gold standard and some fingerprints. Says which of them it holds anywhere in the input.
Probe = Callable[[Candidate, Array], Array]


class Match(NamedTuple):
    own: Candidate
    gold: Candidate
    common: int  # values that both have
    is_probed: bool = False  # they lie beyond the gold standard's first rows

    @property
    def standing(self) -> tuple[int, int, int, bool]:
        """What speaks for it besides agreement, the weightiest first."""
        sides = (self.own, self.gold)
        return (
            sum(each.uniqueness >= NEARLY_UNIQUE for each in sides),
            sum(each.uniqueness == 1 for each in sides),
            sum(each.proposal for each in sides),
            self.has_one_name,
        )

    @property
    def is_text(self) -> bool:
        """Text does not agree by chance, as whole numbers do."""
        return not self.own.is_integer

    @property
    def has_one_name(self) -> bool:
        return bool(self.own.name) and self.own.name == self.gold.name

    @property
    def may_be_chance(self) -> bool:
        """Whole numbers that nothing proposes: two kinds of count, or each table's own row numbers."""
        is_proposed = self.own.proposal or self.gold.proposal
        return not self.is_text and not is_proposed and (self.row_numbers == 2 or not self.has_one_name)

    @property
    def row_numbers(self) -> int:
        return self.own.is_row_numbers + self.gold.is_row_numbers


class Ambiguous(Exception):
    """Its arguments are two matches that pair the rows differently."""


def best_match(own: Sequence[Candidate], gold: Sequence[Candidate], probe: Probe | None) -> Match | None:
    """None if no pair agrees, as far as can be seen. Without a probe, only the first rows can be seen."""
    # Labels agree too, so both sides are turned round only if nothing else is free of repeats.
    may_reverse = all(each.is_reversal == (each.uniqueness == 1) for each in (*own, *gold))
    pairs = [pair for pair in product(own, gold) if may_reverse or not all(each.is_reversal for each in pair)]
    matches = [Match(first, second, _common(first.values, second.values)) for first, second in pairs]
    if all(any(map(_looks_like_ids, side)) for side in (own, gold)):
        # If those are spelled differently, that must be reported, and no numbers joined in their place.
        matches = [match for match in matches if not match.may_be_chance]
    contenders = [match for match in matches if match.row_numbers == 0]
    if probe and len(matches) > 1:
        contenders = _with_probed(contenders, probe)
    with_one_counter = [match for match in matches if match.row_numbers == 1]
    with_named_counters = [
        match for match in matches if not (match.own.is_unnamed_index or match.gold.is_unnamed_index)
    ]
    for tier in (contenders, with_one_counter, with_named_counters):
        if agreeing := [match for match in tier if match.common]:
            return _best_of(agreeing)
    return None


def _looks_like_ids(candidate: Candidate) -> bool:
    return candidate.uniqueness == 1 and not candidate.is_integer


def _common(first: Array, second: Array) -> int:
    return len(first) + len(second) - len(distinct(np.concatenate([first, second])))


def _with_probed(matches: list[Match], probe: Probe) -> list[Match]:
    """Whole numbers may agree in the first rows by chance, so that is no reason to stop looking for text."""
    agreeing = [match for match in matches if match.common]
    if any(match.is_text for match in agreeing):
        return agreeing
    if agreeing:
        texts = [match for match in matches if match.is_text and not match.gold.is_integer]
        return agreeing + _probed(texts, probe)
    return _probed(matches, probe)


def _probed(matches: list[Match], probe: Probe) -> list[Match]:
    """The first rows of two large inputs need not overlap, so the gold standard is read for each candidate in turn."""
    by_standing = sorted(matches, key=lambda match: match.standing, reverse=True)
    for columns in dict.fromkeys(match.gold.columns for match in by_standing):
        with_it = [match for match in matches if match.gold.columns == columns]
        samples = [match.own.values for match in with_it]
        is_found = np.split(probe(with_it[0].gold, np.concatenate(samples)), np.cumsum(list(map(len, samples)))[:-1])
        probed = [
            match._replace(common=int(found.sum()), is_probed=True)
            for match, found in zip(with_it, is_found, strict=True)
        ]
        if any(match.common for match in probed):
            return probed
    return []


def _best_of(agreeing: list[Match]) -> Match:
    most = max(match.common for match in agreeing)
    most_of_text = max((match.common for match in agreeing if match.is_text), default=0)
    finalists = [match for match in agreeing if 2 * match.common >= (most_of_text if match.is_text else most)]
    best = max(finalists, key=lambda match: (match.standing, match.is_text, match.common))
    for rival in finalists:
        is_as_good = rival.standing == best.standing and rival.is_text == best.is_text
        is_stronger = _is_better_evidence(rival, best) and rival.standing[:2] == best.standing[:2]
        if rival is not best and (is_as_good or is_stronger) and contradict(best, rival):
            raise Ambiguous(best, rival)
    return best


def _is_better_evidence(rival: Match, best: Match) -> bool:
    """Text is, against numbers. So is a shared name, against an `id` that may be a database's serial number."""
    if best.is_text:
        return False
    may_be_serial = best.own.counts_from is not None or best.gold.counts_from is not None
    return rival.is_text or (may_be_serial and rival.has_one_name and rival.common >= best.common)


def contradict(first: Match, second: Match) -> bool:
    """Whether they give one of the first rows different partners."""
    if first.is_probed != second.is_probed:
        return True  # one finds partners among the first rows, and the other only further down
    partners, other_partners = _partners(first), _partners(second)
    return bool(((partners != other_partners) & (partners >= 0) & (other_partners >= 0)).any())


def _partners(match: Match) -> Array:
    """For each of the first rows, the gold standard's row with the same value, or -1."""
    _, own_rows, gold_rows = np.intersect1d(match.own.fingerprints, match.gold.fingerprints, return_indices=True)
    partners = np.full(len(match.own.fingerprints), -1)
    partners[own_rows] = gold_rows
    return partners
