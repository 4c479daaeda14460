import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from celltally.formats.tables.table_files import text_of
from celltally.formats.tables.text import text_stream

WORDS = ["µM", "télophase", "Müller", "37 °C", "Ü", "±", "“x”", "A–B", "µm²", "Größe", "É", "ÿþ"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le"])
def test_accents_in_short_and_long_tables(encoding):
    for word in WORDS:
        for rows in ("", "A2,DMSO\r\n" * 300, f"A2,{word}\r\n" * 20):
            table = f"well,drug\r\n{rows}A1,{word}"
            assert text_of(table.encode(encoding)) == table


@given(st.lists(st.text(st.characters(exclude_categories=("Cc", "Cs")), max_size=6), max_size=9))
def test_valid_utf8_is_never_read_as_anything_else(names):
    table = "well,drug\n" + "\n".join(f"A1,{name}" for name in names)
    assert text_of(table.encode()) == table


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_only_accent_may_come_late(encoding):
    table = "a.tif,1.5,2.5,G1\n" * 60_000 + "a.tif,1,2,télophase\n"
    assert text_of(table.encode(encoding)).endswith("télophase\n")


def test_beyond_the_sample_only_utf8_is_read(monkeypatch):
    monkeypatch.setattr("celltally.formats.tables.text.SAMPLE_BYTES", 100)
    table = "A1,x\n" * 30 + "A2,µM"
    assert text_of(table.encode()) == table
    with pytest.raises(UnicodeError):
        text_stream(io.BytesIO(table.encode("cp1252"))).read()
