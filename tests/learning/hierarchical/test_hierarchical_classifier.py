from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from celltally.learning import HierarchicalClassifier


@parametrize_with_checks(
    [HierarchicalClassifier(), HierarchicalClassifier(component=DecisionTreeClassifier())]
)
def test_is_a_scikit_learn_classifier(estimator, check):
    check(estimator)
