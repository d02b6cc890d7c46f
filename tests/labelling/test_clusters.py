import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.preprocessing import normalize

from syngraph.labelling import clusters
from syngraph.labelling.clusters import silhouette


def cluster(points, *arguments, **options):
    return clusters.cluster(points, [""] * len(points), *arguments, **options)


def blobs(sizes):
    points, truth = make_blobs(sizes, n_features=32, cluster_std=3, random_state=0)
    return normalize(points - points.mean(0)).astype(np.float32), truth


def test_the_silhouette_is_scikit_learns():
    points, _ = blobs([30, 30])
    groups = np.r_[np.arange(59) % 4, 4]  # One has a single point.
    expected = silhouette_score(points, groups, metric="cosine")
    assert silhouette(points, groups) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("sizes", [[6, 6, 6], [60, 40, 12, 12], [20] * 25])
def test_the_count_is_found(sizes):
    points, truth = blobs(sizes)
    assert adjusted_rand_score(truth, cluster(points)) == 1


def test_small_clusters_survive_beside_a_dominant_one():
    points, truth = blobs([200, 40, 12, 12])
    assert adjusted_rand_score(truth, cluster(points, 4)) == 1


def test_many_texts_get_more_than_two_clusters():
    assert len(set(cluster(blobs([500, 500])[0]))) >= 5


def test_any_count_can_be_asked_for():
    points, _ = blobs([3, 3, 3])
    for count in range(1, 10):
        assert set(cluster(points, count)) == set(range(count))


def test_points_past_the_sample_follow_their_neighbours(monkeypatch):
    monkeypatch.setattr(clusters, "_MOST_CLUSTERED", 100)
    points, truth = blobs([300, 200, 100])
    assert adjusted_rand_score(truth, cluster(points)) == 1


def test_shared_words_decide_where_the_points_do_not():
    points = normalize(np.random.default_rng(0).normal(size=(40, 2_000))).astype(np.float32)
    texts = ["lost card", "late parcel"] * 20
    assert adjusted_rand_score(texts, clusters.cluster(points, texts, 2)) == 1


def test_only_large_clusters_are_made_finer():
    assert len(set(cluster(blobs([50] * 4)[0], fine=True))) == 6
    assert len(set(cluster(blobs([8] * 4)[0], fine=True))) == 4
