from typing import Any, NamedTuple

import pytest

from tests.models import KINDS


class Kind(NamedTuple):
    model: Any  # (**params) -> a small estimator
    data: Any  # (n_rows, seed) -> X, y


@pytest.fixture(params=KINDS)
def kind(request):
    """Runs a test for the regressor and for the classifier."""
    return Kind(*KINDS[request.param])
