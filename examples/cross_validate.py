"""Cross-validate six scikit-learn classifiers and write the example that `resultsdb demo` ranks.

    python examples/cross_validate.py

The datasets are the four classification sets that ship with scikit-learn.
"""

import csv
from pathlib import Path

from sklearn import datasets
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

SEED = 0
OUTPUT = Path(__file__).with_name("cross_validation.csv")

DATASETS = {
    "breast_cancer": datasets.load_breast_cancer,
    "digits": datasets.load_digits,
    "iris": datasets.load_iris,
    "wine": datasets.load_wine,
}
LEARNERS = {
    "decision_stump": DecisionTreeClassifier(max_depth=1, random_state=SEED),
    "decision_tree": DecisionTreeClassifier(random_state=SEED),
    "knn": make_pipeline(StandardScaler(), KNeighborsClassifier()),
    "logistic_regression": make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
    "naive_bayes": GaussianNB(),
    "random_forest": RandomForestClassifier(random_state=SEED),
}
SCORERS = {"accuracy": "accuracy", "f1": "f1_macro", "roc_auc": "roc_auc_ovr"}


def main() -> None:
    # Every learner gets the same folds, which is what lets them be compared fold by fold.
    folds = StratifiedKFold(n_splits=10, shuffle=True, random_state=SEED)
    with OUTPUT.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["learner", "dataset", "fold", *SCORERS])
        for learner, estimator in LEARNERS.items():
            for dataset, load in DATASETS.items():
                features, labels = load(return_X_y=True)
                results = cross_validate(estimator, features, labels, cv=folds, scoring=SCORERS)
                by_fold = zip(*(results[f"test_{measure}"] for measure in SCORERS), strict=True)
                for fold, scores in enumerate(by_fold, start=1):
                    writer.writerow([learner, dataset, fold, *scores])


if __name__ == "__main__":
    main()
