import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from celltally.storage.folder import DataFolder

VALUES = np.arange(3_000, dtype=np.float16).reshape(1_000, 3)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = DataFolder(tmp_path_factory.mktemp("data"))
    folder.create()
    arrays = {"by_row": VALUES, "by_column": np.asfortranarray(VALUES), "narrow": VALUES[:, :0]}
    return folder, folder.save_arrays("blocks", arrays), arrays


@given(st.lists(st.integers(0, 999), max_size=8) | st.lists(st.integers(500, 510), max_size=8))
def test_rows_are_the_same_however_they_are_read(saved, rows):
    folder, key, arrays = saved
    for name, array in arrays.items():
        found = folder.rows("blocks", key, name, np.array(rows, np.int64))
        np.testing.assert_array_equal(found, array[rows], strict=True)


def test_a_row_past_the_end_is_an_error(saved):
    folder, key, _ = saved
    with pytest.raises(EOFError):
        folder.rows("blocks", key, "by_row", np.array([0, 1_000]))
