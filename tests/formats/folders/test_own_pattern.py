import pytest
from hypothesis import given
from hypothesis import strategies as st

from celltally.errors import InputError
from celltally.formats.folders.own_pattern import OwnPattern


@pytest.mark.parametrize(
    ("pattern", "name", "parts"),
    [
        ("{well}_f{site}_{channel}.tif", "b2_f03_Far red.TIFF", (None, "B02", 3, "Far red")),
        ("{Plate}/{row}{column}-{site}", "x/P 1/C11-2.png", ("P 1", "C11", 2, "")),
        ("row{row} col{column} c{channel}_*", "row2 col3 c1_50ms.tif", (None, "B03", None, "ch1")),
        ("*W{well96}--P{site}", "--W00014--P00002.tif", (None, "B02", 2, "")),
        ("*W{well384}--P{site}", "--W00025--P00002.tif", (None, "B01", 2, "")),
        ("{plate}_{well} (v1.0).ome.tif", "a_b_H12 (v1.0).ome.tif", ("a_b", "H12", None, "")),
    ],
)
def test_a_pattern_reads_a_name(pattern, name, parts):
    _, found = OwnPattern(pattern).parse(name)
    assert (found.plate, found.well, found.site, found.channel) == parts


@pytest.mark.parametrize("name", ["B2_3.tif", "B99_f1.tif", "xB2_f1.tif", "B2_f1_more.tif"])
def test_other_names_do_not_fit(name):
    assert OwnPattern("{well}_f{site}.tif").parse(name) is None


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("{wel}_{site}", "has {wel}"),
        ("{well_{site}", "has {well_"),
        ("*.tif", "has none"),
        ("{site}_{site}", "twice"),
        ("{row}_{site}", "both"),
        ("{site}{time}", "some text between"),
    ],
)
def test_a_faulty_pattern_is_explained(pattern, cause):
    with pytest.raises(InputError) as error:
        OwnPattern(pattern)
    assert cause in str(error.value)


def test_many_stars_do_not_try_every_split():
    assert OwnPattern("*a" * 60 + "{site}").parse("a" * 250 + ".tif") is None


@given(
    order=st.permutations(["{well}", "f{site}", "{channel}", "t{time}", "z{z}"]),
    gap=st.sampled_from(["_", " - ", "+(", "]$"]),
    well=st.from_regex(r"[A-P](0[1-9]|1[0-9]|2[0-4])", fullmatch=True),
    channel=st.sampled_from(["DAPI", "Alexa 488", "Cy5"]),
    numbers=st.tuples(*[st.integers(0, 999)] * 3),
)
def test_a_name_written_by_a_pattern_is_read_by_it(order, gap, well, channel, numbers):
    pattern, (site, time, z) = gap.join(order) + ".tif", numbers
    name = pattern.format(well=well, site=site, channel=channel, time=time, z=z)
    _, parts = OwnPattern(pattern).parse(name)
    assert (parts.well, parts.channel) == (well, channel)
    assert (parts.site, parts.time.moment, parts.z) == numbers
