"""Names that the examples in the docstrings take for granted."""

import numpy as np
import pandas as pd
import pytest

import dimred


@pytest.fixture(autouse=True)
def _example_names(doctest_namespace):
    doctest_namespace.update(dimred=dimred, np=np, pd=pd)
