import numba
import pytest

from celltally.compiling import compiled


def doubled(number):
    return 2 * number


def test_loops_run_where_no_cache_can_be_written(monkeypatch):
    monkeypatch.setattr("numba.core.caching.CacheImpl._locator_classes", [])
    with pytest.raises(RuntimeError, match="cannot cache"):
        numba.jit(cache=True)(doubled)
    assert compiled()(doubled)(21) == 42
