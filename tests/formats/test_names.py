import pytest
from hypothesis import given
from hypothesis import strategies as st

from celltally.formats.names import natural_key, parse_name

GUID = "46C9B2CD-0BB3-4B8A-9187-2805F4C90506"


@pytest.mark.parametrize(
    ("name", "plate", "well", "site", "channel", "z"),
    [
        ("r03c07f02p04-ch1sk1fk1fl1.tiff", None, "C07", 2, "ch1", 4),
        ("r28c48f01p01-ch02t01.tiff", None, "AB48", 1, "ch2", 1),
        (f"X_C05_s1_w1{GUID}.tif", "X", "C05", 1, "w1", None),
        (f"X_C05_s12{GUID}.tif", "X", "C05", 12, "", None),
        ("BBBC013_A01_s1_w2.tif", "BBBC013", "A01", 1, "w2", None),
        ("Plate_B02_W2.TIF", "Plate", "B02", None, "w2", None),
        ("exp_B02_w1DAPI_s3_t2.TIF", "exp", "B02", 3, "DAPI", None),
        ("Plate_B02.tif", "Plate", "B02", None, "", None),
        ("B2_s3_GFP.tif", None, "B02", 3, "GFP", None),
        ("Plate_D08_T0001F004L01A02Z03C02.tif", "Plate", "D08", 4, "C2", 3),
        ("A - 01(fld 1 wv UV - DAPI z 3 time 2 - 2636ms).tif", None, "A01", 1, "UV - DAPI", 3),
        ("A - 13(fld 2).tif", None, "A13", 2, "", None),
        ("A_01_f2_c1_xUV_mDAPI_z3_t2.tif", None, "A01", 2, "DAPI", 3),
        ("AS_09125_050116030001_D03f00d0.TIF", "AS_09125_050116030001", "D03", 0, "d0", None),
        ("Scan_Plate_R_p00_0_H12f03d1.TIF", "Scan_Plate", "H12", 3, "d1", None),
        ("VID3553_B2_2_00d00h00m.tif", "VID3553", "B02", 2, "", None),
        ("A1_01_1_4_DAPI_001.tif", None, "A01", 4, "DAPI", None),
        ("A1ROI1_02_1_1_Bright Field_High_003.tif", None, "A01", 1, "Bright Field_High", None),
        ("A1--W00001--P00002--Z00000--T00000--Alexa 488.tif", None, "A01", 2, "Alexa 488", 0),
        ("TileScan 2_A1-1_t0_z0_ch00.tif", "TileScan 2", "A01", 1, "ch0", 0),
        ("image--L0000--U04--V00--X00--Y00--T0000--Z01--C02.ome.tif", None, None, None, "C2", 1),
        ("ctrl_rep1_DAPI.tif", None, None, None, "DAPI", None),
        ("GFP line_far red.tif", None, None, None, "far red", None),
        ("ctrl_Hoechst_003.tif", None, None, None, "Hoechst", None),
    ],
)
def test_imagers_names(name, plate, well, site, channel, z):
    parts = parse_name(name)
    found = (parts.plate, parts.well, parts.site, parts.channel, parts.z)
    assert found == (plate, well, site, channel, z)


@pytest.mark.parametrize(
    "name",
    [
        *("G1_c00_r01.tif", "PMY_103033.jpg", "cell_G2.png", "S01.tif", "IMG_0012.jpg"),
        *("patch12.png", "red_cell_3.jpg", "mouse_P99.tif", "draw1.tif", "cell_w128_h128.png"),
    ],
)
def test_ordinary_names_have_no_well_and_no_channel(name):
    parts = parse_name(name)
    assert (parts.well, parts.channel) == (None, "")


@given(
    plate=st.from_regex(r"[A-Za-z0-9][A-Za-z0-9_ .-]{0,12}", fullmatch=True),
    well=st.from_regex(r"[A-P](0[1-9]|1[0-9]|2[0-4])", fullmatch=True),
    site=st.integers(1, 99),
    channel=st.integers(1, 8),
    tail=st.just("") | st.uuids().map(lambda guid: str(guid).upper()),
)
def test_a_metaxpress_name_gives_back_its_parts(plate, well, site, channel, tail):
    parts = parse_name(f"{plate}_{well}_s{site}_w{channel}{tail}.tif")
    assert (parts.plate, parts.well, parts.site) == (plate, well, site)
    assert parts.channel_number == channel
    assert parts.field == parse_name(f"{plate}_{well}_s{site}_w9.tif").field
    assert parts.field != parse_name(f"{plate}_{well}_s{site + 1}_w{channel}{tail}.tif").field


@given(st.lists(st.integers(0, 10**6), unique=True), st.text(st.characters(categories=["L"])))
def test_numbers_sort_by_value(numbers, prefix):
    names = [f"{prefix}{number}.tif" for number in numbers]
    assert sorted(names, key=natural_key) == [f"{prefix}{n}.tif" for n in sorted(numbers)]
