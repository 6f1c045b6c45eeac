from functools import cache

import pytest

from serving import missing
from tiergate_classifiers.text import cached_encoder, load

_load = cache(load)


@pytest.fixture
def encoder():
    return cached_encoder() or missing("This test needs the encoder: tiergate classifier fetch")


@pytest.fixture(params=["lexical", "encoder"])
def shipped(request):
    return _load(request.getfixturevalue("encoder") if request.param == "encoder" else None)
