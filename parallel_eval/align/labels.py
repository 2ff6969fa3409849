"""Gives every label one code across all ranks.

A label's hash names its owner, who numbers it. Only fingerprints travel; the text stays with the rank that
met the label first, until the master asks for it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

import numpy as np

from parallel_eval.data.codes import MISSING, UNLABELLED, LabelRules
from parallel_eval.data.columns import Array, Column, Text, value_at
from parallel_eval.data.wording import shown_size
from parallel_eval.errors import InputError
from parallel_eval.kernels.dictionary import KeyTable, LabelCache
from parallel_eval.kernels.records import route
from parallel_eval.kernels.values import pack_text
from parallel_eval.runtime.job import Job
from parallel_eval.runtime.memory.store import Store

_FULLEST = 0.8
_OWNER_BYTES_PER_LABEL = 50  # both tables, while one grows into the next


def new_cache(rules: LabelRules) -> LabelCache:
    words = Text.of(rules.bare_words + rules.words)
    return LabelCache(words.data, words.spans, len(rules.bare_words), rules.minus_one, rules.depth, rules.keep_empty)


def encode(cache: LabelCache, column: Column, numbers: Array) -> None:
    if isinstance(column, Text):
        cache.encode_text(column.data, column.spans, numbers)
    else:
        cache.encode_integers(column, numbers)


def lacks_label(column: Column, rules: LabelRules | None) -> Array:
    cache, numbers = new_cache(rules or LabelRules()), np.empty(len(column), np.uint32)
    encode(cache, column, numbers)
    return np.asarray(cache.codes[numbers] >= MISSING)


class LabelCodes:
    """Rows first get local numbers from `encode`. After `agree`, `codes` maps those to the agreed codes.

    Codes lie below `limit`, with a few gaps. Without rules, the labels are small integers and their own codes.
    `master_bytes` is what the master will need for each label, so that a budget too small for that fails early.
    """

    def __init__(self, job: Job, rules: LabelRules | None, *, keep_text: bool, master_bytes: int = 0) -> None:
        self._job, self.rules, self._master_bytes = job, rules, master_bytes
        self._cache = new_cache(rules or LabelRules())
        self._owned = KeyTable()
        self._texts = Store(job.workspace) if keep_text else None
        self._text_extents: list[tuple[int, int, int]] = []  # offset, labels, bytes of text
        self._rows = self._largest = self.limit = 0

    @property
    def codes(self) -> Array | None:
        return None if self.rules is None else self._cache.codes

    @property
    def is_full(self) -> bool:
        return self._cache.text_used > 16 * self._job.tuning.round_rows

    def encode(self, column: Column, numbers: Array) -> None:
        self._rows += len(column)
        if self.rules is None:
            assert not isinstance(column, Text)
            numbers[:] = column
            self._largest = max(self._largest, int(column.max(initial=0)))
        else:
            encode(self._cache, column, numbers)

    def resolve(self, numbers: Array) -> Array:
        return numbers if self.rules is None else self._cache.codes.take(numbers)

    def agree(self, share_read: float) -> None:
        """Collective. `share_read` is how much of the input all ranks have read, to foresee the labels to come."""
        ranks, cache = self._job.ranks, self._cache
        state = ranks.share(cache.pending_count, self._largest)
        if self.rules is None:
            self.limit = int(state[:, 1].max()) + 1
        if not state[:, 0].any():
            return
        pending = cache.pending[: cache.pending_count]
        asked = np.empty_like(pending)
        requests, counts = ranks.exchange_whole(asked, route(pending, None, asked, ranks.size))
        self._make_room(len(requests), share_read)
        replies, _ = ranks.exchange_whole(self._owned.number(requests, ranks.size, ranks.rank), counts)
        cache.codes[_local_numbers(asked)] = replies
        numbers = _local_numbers(pending).astype(np.intp)
        codes = cache.codes[numbers]
        is_new = codes >= UNLABELLED
        cache.codes[numbers] = codes = codes & (UNLABELLED - 1)
        if self._texts is not None and is_new.any():
            self._keep(codes[is_new], Text(cache.pending_text, cache.pending_spans[: len(codes)][is_new]))
        self.limit = int(ranks.share(self._owned.count).max()) * ranks.size
        if self.limit >= UNLABELLED:
            raise InputError(f"An input has over {UNLABELLED:,} distinct labels, the limit.")
        if self.limit * self._master_bytes > self._job.workspace.usable:
            raise self._too_many(self.limit, share_read)

    def end_round(self) -> None:
        cache = self._cache
        # In a file sorted by label, old entries are never used again and only slow the lookups down.
        is_stale = cache.settled > 4096 and cache.reused < self._rows // 16
        cache.settle(is_stale or cache.count > self._job.tuning.cached_labels)
        self._rows = 0

    def end_reading(self) -> None:
        self._cache, self._owned = new_cache(LabelRules()), KeyTable()

    def spelled(self, missing: Array) -> dict[str, int]:
        """Counts by the low byte of a missing code, as counts by spelling."""
        spellings = (self.rules or LabelRules()).spellings()
        counts: Counter[str] = Counter()
        for at, spelling in spellings.items():
            counts[spelling] += int(missing[at])
        return dict(+counts)

    def _make_room(self, more: int, share_read: float) -> None:
        needed, workspace = self._owned.count + more + 1, self._job.workspace
        if needed <= _FULLEST * self._owned.size:
            return
        # Straight to the foreseen size where that is cheap: each step rehashes, and touches fresh memory.
        foreseen = min(1.1 * needed / max(share_read, 1e-9), 48 * needed, self._job.tuning.foreseen_labels)
        size = int(max(foreseen, 1.4 * needed) / _FULLEST) + 64
        try:
            self._owned.move_to(workspace.zeros((size, 2), np.uint64, "the labels"))
        except InputError:
            raise self._too_many(needed * self._job.ranks.size, share_read) from None

    def _too_many(self, labels: int, share_read: float) -> InputError:
        workspace, ranks = self._job.workspace, self._job.ranks.size
        # The master's part is for both sides, with their text and order.
        each = max(5 * self._master_bytes, _OWNER_BYTES_PER_LABEL / ranks) * 1.15
        size, outlook = max(int(labels * each), workspace.usable, workspace.held * 2) + (32 << 20), ""
        if 0 < share_read < 1:
            # What is held now, such as other columns' tables, grows at the same pace.
            in_all = max(int(max(labels * each, workspace.held) / share_read) + (32 << 20), size)
            outlook = (
                f" so far, after {share_read:.0%} of the input; "
                f"give --memory {shown_size(workspace.budget_for(in_all))} if labels keep coming"
            )
        return workspace.too_small(size, f"the tables and margins for about {labels:,} labels", outlook)

    def _keep(self, codes: Array, texts: Text) -> None:
        assert self._texts is not None
        _, packed = pack_text(texts.data, texts.spans)
        lengths = texts.lengths().astype(np.uint32)
        count = np.array([len(codes)], np.uint32)
        entry = np.concatenate([count.view(np.uint8), codes.view(np.uint8), lengths.view(np.uint8), packed])
        self._text_extents.append((self._texts.append(entry), len(codes), len(packed)))

    def _entries(self) -> Iterator[Array]:
        assert self._texts is not None, "the labels' text was not kept"
        for offset, count, length in self._text_extents:
            yield self._texts.read(offset, 4 + 8 * count + length)

    def text_of(self, code: int) -> bytes:
        """Collective; the label on the master."""
        found = b""
        for entry in self._entries():
            codes, lengths, packed = _unpacked(entry)
            for row in np.flatnonzero(codes == code):
                found = value_at(Text.packed(packed, lengths), row)
        return b"".join(self._job.ranks.gather(found))

    def all_text(self) -> Text:
        """Collective; on the master, the labels by code."""
        ranks, workspace = self._job.ranks, self._job.workspace
        length = int(ranks.share(sum(length for _, _, length in self._text_extents)).sum())
        data = workspace.zeros((length * ranks.is_master,), np.uint8, "the labels' text")
        spans = workspace.zeros((self.limit * ranks.is_master,), np.uint64, "the labels' text")
        used = 0
        for entry in ranks.stream_to_master(self._entries()):
            codes, lengths, packed = _unpacked(entry)
            data[used : used + len(packed)] = packed
            spans[codes] = Text.packed(data, lengths, used).spans
            used += len(packed)
        return Text(data, spans)


def _local_numbers(records: Array) -> Array:
    return records.view(np.uint32)[:, 3]


def _unpacked(entry: Array) -> tuple[Array, Array, Array]:
    count = int(entry[:4].view(np.uint32)[0])
    codes, lengths = entry[4 : 4 + 8 * count].view(np.uint32).reshape(2, count)
    return codes, lengths, entry[4 + 8 * count :]


def number_labels(job: Job, column: Column, rules: LabelRules) -> tuple[Array, LabelCodes]:
    """Codes for a column that one rank holds. `job` is that rank alone."""
    labels, codes, step = (
        LabelCodes(job, rules, keep_text=True),
        np.empty(len(column), np.uint32),
        job.tuning.round_rows,
    )
    for start in range(0, len(column), step):
        numbers = codes[start : start + step]
        labels.encode(column[start : start + step], numbers)
        labels.agree((start + len(numbers)) / len(column))
        numbers[:] = labels.resolve(numbers)
        labels.end_round()
    labels.end_reading()
    return codes, labels
