"""Grouping words by k-means on their unit vectors, as word2vec.c's -classes does."""

import warnings

import numpy as np

from w2v_cli.config.extras import require_extra
from w2v_cli.errors import W2VError
from w2v_cli.model.matrix import unit_rows
from w2v_cli.model.model import Model
from w2v_cli.progress import Stopwatch, Watcher

_ROUNDS = 10
_ITERATIONS_IN_A_ROUND = 5  # Progress is reported, and Ctrl-C is heard, between rounds.
_SEEDING_SAMPLE = 20_000  # The first centres are chosen among this many words, or ten for each cluster if that is more.


def cluster(model: Model, k: int, seed: int, watch: Watcher) -> dict[str, int]:
    """Return each trained word's cluster. Clusters are numbered from 0, in the order of their commonest words."""
    require_extra("labels", "clustering")
    from sklearn.cluster import KMeans, kmeans_plusplus

    units = unit_rows(model.word_vectors().matrix)
    if k > len(units):
        raise W2VError(f"-k {k} is more clusters than the model's {len(units):,} words; lower it")
    stopwatch = Stopwatch("clustering", watch)
    random = np.random.RandomState(seed % 2**32)
    sample = random.permutation(len(units))[: max(_SEEDING_SAMPLE, 10 * k)]
    centres, _ = kmeans_plusplus(units[sample], k, random_state=random)
    with warnings.catch_warnings(action="ignore"):  # Identical vectors may leave some clusters empty.
        for done in range(1, _ROUNDS + 1):
            fitted = KMeans(k, init=centres, n_init=1, max_iter=_ITERATIONS_IN_A_ROUND, copy_x=True).fit(units)
            centres = fitted.cluster_centers_
            stopwatch.report(done / _ROUNDS, done * len(units))
            if fitted.n_iter_ < _ITERATIONS_IN_A_ROUND:
                break
    _, first_words, labels = np.unique(fitted.labels_, return_index=True, return_inverse=True)
    return dict(zip(model.index, np.argsort(np.argsort(first_words))[labels].tolist(), strict=True))
