import subprocess
import sys

import numpy as np
import pytest

from celltally.errors import InputError
from celltally.learning.thresholds import SOURCES, Thresholds


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("accept", "review"), [(0.9, 0.8), (np.float64(0.85), np.float64(0.7))])
def test_both_boundaries_are_provisional(dtype, accept, review):
    high, low = dtype(accept), dtype(review)
    confidence = dtype([np.nextafter(high, 1), high, low, np.nextafter(low, 0), np.nan])
    sources = [SOURCES[index] for index in Thresholds(accept, review).sources(confidence)]
    assert sources == ["auto", "provisional", "provisional", "uncertain", "none"]


@pytest.mark.parametrize("pair", [(0.7, 0.8), (90, 80), (0.9, -0.1), (np.nan, 0.8)])
def test_impossible_thresholds_are_refused(pair):
    with pytest.raises(InputError, match="between 0 and 1"):
        Thresholds(*pair)


def test_the_light_modules_do_not_load_scikit_learn():
    code = (
        "import sys; from celltally.learning import learners, picking, thresholds; "
        "sys.exit('sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
