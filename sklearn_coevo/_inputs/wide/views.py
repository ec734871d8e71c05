"""What one island sees of a wide table: only what its own training rows have chosen."""

from typing import NamedTuple

import numpy as np

from ..encoding.features import Features


class Choice(NamedTuple):
    """What a set of training rows has chosen, in the columns of the narrow table."""

    columns: np.ndarray  # for the neurons, with the most needed first
    scores: np.ndarray  # (n_rows, n_scores): its own values of the last columns


class View(NamedTuple):
    """The features that one island learns from. By default it sees all, as in a narrow table."""

    linear: np.ndarray  # the features that the linear model may use
    seen: np.ndarray | None = None  # those that neurons see
    score_places: np.ndarray | None = None
    scores: np.ndarray | None = None  # (n_rows, len(score_places))

    def with_own_scores(self, table: np.ndarray) -> np.ndarray:
        """Return the table of features with this view's scores."""
        if self.scores is None:
            return table
        own = table.copy()
        own[:, self.score_places] = self.scores
        return own


def views_of(choices: list[Choice], features: Features, matrix: np.ndarray) -> list[View]:
    """Return a view for each choice, given the narrow table's training rows and their features."""
    preprocessor, source = features.preprocessor, features.preprocessor.source
    first_score = matrix.shape[1] - choices[0].scores.shape[1]
    score_places = np.flatnonzero(source >= first_score)
    # Of equal columns only the first has features.
    columns = [dict.fromkeys(preprocessor.original[choice.columns]) for choice in choices]
    visible = source[: len(source) - features.n_straight]
    wanted = [np.array([f for j in own for f in np.flatnonzero(visible == j)]) for own in columns]
    count = min(map(len, wanted))  # all islands have networks of one shape

    views = []
    for choice, own in zip(choices, wanted, strict=True):
        seen = own[:count].astype(np.intp)
        is_used = np.isin(source, source[seen]) | (source >= first_score)
        rows = np.hstack([matrix[:, :first_score], choice.scores])
        scores = preprocessor.training_features(rows, np.arange(len(rows)))[:, score_places]
        views.append(View(features.linear[is_used[features.linear]], seen, score_places, scores))
    return views
