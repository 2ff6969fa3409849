"""Small label volumes."""

import numpy as np


def volumes(shape=(10, 12, 14), seed=0):
    """A prediction and a gold standard: cells round nearby seeds, with some background."""
    rng = np.random.default_rng(seed)
    places = np.moveaxis(np.indices(shape), 0, -1)[..., None, :]
    seeds = rng.random((12, len(shape))) * shape
    sides = (seeds[:-1] + rng.normal(0, 0.6, (11, len(shape))), seeds)
    return [np.maximum(((places - own) ** 2).sum(-1).argmin(-1) - 1, 0).astype(np.uint64) for own in sides]
