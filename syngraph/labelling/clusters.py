"""Clustering the vectors of texts, so that every text is in a cluster.

Each vector is first averaged with its nearest neighbours, several times, which draws a topic's
texts together. Ward's method then clusters the results, and k-means refines its clusters.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import csr_array
from scipy.spatial.distance import squareform
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.metrics.pairwise import euclidean_distances, linear_kernel
from sklearn.neighbors import NearestNeighbors, kneighbors_graph
from sklearn.preprocessing import normalize

# Ward's method holds the distance of every pair. Further texts follow their neighbours.
_MOST_CLUSTERED = 6_000
_NEIGHBOURS, _ROUNDS = 10, 4
_WORD_SHARE = 0.25  # An encoder misses some of the terms that tell close topics apart.
_OWN_SHARE = 0.01  # Keeps texts that have the same neighbours apart, so that any count is possible.
_MOST_CHOSEN, _COUNTS_TRIED, _LEAST_MEAN_SIZE = 300, 50, 3
# The silhouette is nearly flat past the right count, so each further cluster must add this much.
_COST_OF_CLUSTER = 0.0005
_FINER, _LEAST_FINE_SIZE = 1.5, 15


def cluster(
    points: np.ndarray, texts: Sequence[str], count: int | None = None, *, fine: bool = False
) -> np.ndarray:
    """Each text's cluster, numbered from 0. There are two or more, with points of length 1.

    Without a ``count``, ``fine`` chooses more clusters than fit best, if they stay large enough.
    """
    order = np.random.default_rng(0).permutation(len(points))
    chosen, rest = order[:_MOST_CLUSTERED], order[_MOST_CLUSTERED:]
    sample = points[chosen]
    neighbours = 1 + min(_NEIGHBOURS, max(1, math.isqrt(len(sample)) // 2))  # One is itself.
    smooth = _smoothed(sample, _neighbour_graph(sample, [texts[at] for at in chosen], neighbours))

    merges = linkage(squareform(euclidean_distances(smooth), checks=False), "ward")
    if count is None:
        count = _best_count(sample, merges)
        if fine:
            count = max(count, min(int(_FINER * count), len(sample) // _LEAST_FINE_SIZE))
    means = cluster_means(smooth, _cut(merges, count))
    k_means = KMeans(len(means), init=means, n_init=1)
    clusters = np.empty(len(points), int)
    clusters[chosen] = k_means.fit_predict(smooth)
    if len(rest):
        index = NearestNeighbors(n_neighbors=neighbours).fit(sample)
        graph = index.kneighbors_graph(points[rest]).astype(smooth.dtype)
        clusters[rest] = k_means.predict(normalize(graph @ smooth, copy=False))
    return np.unique(clusters, return_inverse=True)[1]


def cluster_means(points: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """``(clusters, width)``"""
    shares = (1 / np.bincount(clusters)[clusters]).astype(points.dtype)
    means: np.ndarray = csr_array((shares, (clusters, np.arange(len(points))))) @ points
    return means


def silhouette(points: np.ndarray, clusters: np.ndarray) -> float:
    """By cosine distance, for points of length 1.

    A point's mean distance to a cluster then follows from the cluster's mean. That takes linear
    time, where scikit-learn's ``silhouette_score`` compares every pair.
    """
    distances = 1 - points @ cluster_means(points, clusters).T
    own, sizes = (np.arange(len(points)), clusters), np.bincount(clusters)[clusters]
    within = distances[own] * sizes / np.maximum(1, sizes - 1)
    distances[own] = 2  # The largest that there is.
    between = distances.min(1)
    return float(np.mean((sizes > 1) * (between - within) / np.maximum(between, within).clip(1e-6)))


def _neighbour_graph(points: np.ndarray, texts: Sequence[str], neighbours: int) -> csr_array:
    """By the cosine of the points, mixed with that of the TF-IDF of the words that texts share."""
    counts = HashingVectorizer(alternate_sign=False, norm=None, dtype=np.float32).transform(texts)
    shared = counts.multiply(counts.getnnz(axis=0) > 1).tocsr()
    shared.eliminate_zeros()
    words = TfidfTransformer(sublinear_tf=True).fit_transform(shared)
    distances = 1 - _WORD_SHARE * linear_kernel(words)
    distances -= (1 - _WORD_SHARE) * points @ points.T
    np.fill_diagonal(distances, 0)
    distances.clip(min=0, out=distances)  # Rounding may take one below.
    return kneighbors_graph(distances, neighbours, metric="precomputed", include_self=True)


def _smoothed(points: np.ndarray, graph: csr_array) -> np.ndarray:
    """A neighbour weighs more if the two have other neighbours in common."""
    links, smooth = (graph + graph.T).astype(points.dtype), points
    links = links.multiply(links @ links)
    for _ in range(_ROUNDS):
        smooth = normalize(links @ smooth)
    return np.asarray(smooth + _OWN_SHARE * points)


def _best_count(points: np.ndarray, merges: np.ndarray) -> int:
    most = np.clip(len(points) // _LEAST_MEAN_SIZE, 2, _MOST_CHOSEN)
    # Two or three broad clusters often have the best silhouette, but say little of many texts.
    least = np.clip(np.cbrt(len(points)) / 2, 2, most)
    counts = sorted({round(float(count)) for count in np.geomspace(least, most, _COUNTS_TRIED)})
    return max(counts, key=lambda x: silhouette(points, _cut(merges, x)) - _COST_OF_CLUSTER * x)


def _cut(merges: np.ndarray, count: int) -> np.ndarray:
    clusters: np.ndarray = fcluster(merges, count, "maxclust") - 1
    return clusters
