import numpy as np

from celltally.learning.discriminant import Discriminant


def cells(count, seed):
    """Forty nuisances, such as stain, each move many features far more than the stage does."""
    mixing = np.random.default_rng(0).normal(size=(41, 120))
    rng, stages = np.random.default_rng(seed), np.arange(count) % 2
    causes = np.column_stack([rng.normal(size=(count, 40)), 2.0 * stages])
    features = causes @ mixing + 2 * rng.normal(size=(count, 120))
    return np.float32(features / features.std()), stages


def test_unlabelled_cells_raise_the_accuracy_of_few_labels():
    fresh, truth = cells(2000, 99)

    def accuracy(unlabelled, seed):
        model = Discriminant(cells(1200, 50)[0][:unlabelled], 120).fit(*cells(30, seed))
        return np.mean(model.predict_proba(fresh).argmax(axis=1) == truth)

    alone, helped = (np.mean([accuracy(n, seed) for seed in range(1, 6)]) for n in (0, 1200))
    assert helped > alone + 0.03


def test_identical_cells_give_the_labels_shares():
    same = np.zeros((4, 3), np.float32)
    probabilities = Discriminant(same, 3).fit(same, np.array([1, 1, 1, 5])).predict_proba(same)
    assert np.allclose(probabilities, [0.75, 0.25])
