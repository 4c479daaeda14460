"""How much each view's opinion counts.

Equation 4 takes the views to be independent. Real views overlap, so their evidence is counted
several times over unless it is weighted down.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

Floats = NDArray[np.float64]

# Standard deviations of the priors, which decide while labels are few.
COMMON_SPREAD = 0.5  # of the logarithm of all the views' weights together
VIEW_SPREAD = 0.4  # of the logarithm of one view's weight, about that
PRIOR_SPREAD = 0.2  # of the class prior's weight, about 1
LEAST_COMMON = 0.5  # bad luck in a few folds must not leave the commonest class as every answer


def fit_weights(
    opinions: Floats, log_priors: Floats, truth: NDArray[np.intp], expected: Floats
) -> Floats:
    """The likeliest weights given held-out (views, samples, classes) log probabilities.

    Returns one for each view, near `expected` unless the labels say otherwise, then the prior's.
    """
    views = len(opinions)
    terms = np.concatenate([opinions - log_priors, np.broadcast_to(log_priors, opinions[:1].shape)])
    precisions = np.array([VIEW_SPREAD] * views + [PRIOR_SPREAD, COMMON_SPREAD]) ** -2

    def weights(free: Floats) -> Floats:
        return np.append(np.exp(free[:views] + free[-1]) * expected, 1 + free[views])

    def loss(free: Floats) -> tuple[float, Floats]:
        logs = log_softmax(np.tensordot(weights(free), terms, 1), axis=1)
        errors = np.exp(logs)
        errors[np.arange(len(truth)), truth] -= 1
        slopes = np.tensordot(terms, errors, 2)
        by_view = slopes[:views] * weights(free)[:views]
        gradient = np.concatenate([by_view, [slopes[views], by_view.sum()]]) + precisions * free
        return precisions @ free**2 / 2 - logs[np.arange(len(truth)), truth].sum(), gradient

    bounds = [*[(-8, 4)] * (views + 1), (np.log(LEAST_COMMON), 4)]
    return weights(
        minimize(loss, np.zeros(views + 2), jac=True, method="L-BFGS-B", bounds=bounds).x
    )
