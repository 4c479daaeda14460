import pytest
from hypothesis import given
from hypothesis import strategies as st

from celltally.formats.folders.names import Time, natural_key, parse_name
from celltally.formats.wells import parse_well, position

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
        ("image--L0000--U04--V00--X00--Y00--T0000--Z01--C02.ome.tif", None, "A05", 1, "C2", 1),
        ("--W00007--P00002--Z00000--T00000--Alexa 488.tif", None, None, 2, "Alexa 488", 0),
        ("VID3553_Green_B2_2_00d00h00m.tif", "VID3553", "B02", 2, "Green", None),
        ("Plate_AF48_T0001F001L01A01Z01C01.tif", "Plate", "AF48", 1, "C1", 1),
        ("field3.png", None, None, 3, "", None),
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


@pytest.mark.parametrize(
    ("name", "time"),
    [
        ("r01c01f01p01-ch1sk3fk1fl1.tiff", Time(2)),
        ("r03c07f01p01-ch01t01.tiff", Time(0)),
        ("Plate_D08_T0012F004L01A02Z02C02.tif", Time(11)),
        ("A - 01(fld 1 wv UV - DAPI z 3 time 2 - 2636ms).tif", Time(1, seconds=2.636)),
        ("A - 01(time 2 - 2000ms).tif", Time(1, seconds=2)),
        ("A_01_f2_c1_xUV_mDAPI_z3_t2.tif", Time(1)),
        ("Scan_Plate_R_p02_0_H12f03d1.TIF", Time(2)),
        ("A1ROI1_02_1_1_Bright Field_High Contrast_003.tif", Time(2)),
        ("A1--W00001--P00001--Z00000--T00004--Alexa 488.tif", Time(4)),
        ("TileScan 2_A1-1_t3_z0_ch00.tif", Time(3)),
        ("VID3553_B2_2_01d02h03m.tif", Time(moment=93_780, seconds=93_780)),
        ("VID3553_B2_2_2001y09m09d_01h47m.tif", Time(moment=1_000_000_020)),
        ("exp_w1DAPI_s3_t2.TIF", Time(moment=2)),
        ("tumour_T1.tif", Time()),
        ("AS_09125_050116030001_D03f00d0.TIF", Time()),
    ],
)
def test_time_points(name, time):
    assert parse_name(name).time == time


WELLS = st.tuples(st.integers(1, 16), st.integers(1, 24))
# Each takes the row's number and letter, then column, site, channel, z and time.
WRITERS = [
    "r{0:02}c{2:02}f{3:02}p{5:02}-ch{4}sk{6}fk1fl1.tiff",
    "r{0:02}c{2:02}f{3:02}p{5:02}-ch{4:02}t{6:02}.tiff",
    "A01_L01_{1}{2:02}_T{6:04}F{3:03}L01A{4:02}Z{5:02}C{4:02}.tif",
    "{1} - {2}(fld {3} wv UV - Dye{4} z {5} time {6} - {4}00ms).tif",
    "{1}_{2:02}_f{3}_c{4}_xUV_mDye{4}_z{5}_t{6}.tif",
    "Scan_R_p{6:02}_z{5:02}_0_{1}{2:02}f{3:02}d{4}.TIF",
    "{1}{2}_01_{4}_{3}Z{5}_Dye_{4}_{6:03}.tif",
    "{1}{2}--W00001--P{3:05}--Z{5:05}--T{6:05}--Dye {4}.tif",
    "Scan 2_{1}{2}-{3}_t{6}_z{5}_ch{4:02}.tif",
    "exp_{1}{2:02}_w{4}Dye{4}_s{3}_z{5}_t{6}.TIF",
]


@pytest.mark.parametrize("writer", WRITERS)
@given(well=WELLS, site=st.integers(1, 98), channel=st.integers(1, 8), time=st.integers(1, 98))
def test_every_scheme_gives_back_its_parts(writer, well, site, channel, time):
    def parsed(site=site, channel=channel, z=1, time=time):
        return parse_name(
            writer.format(well[0], chr(64 + well[0]), well[1], site, channel, z, time)
        )

    parts, other_channel = parsed(), parsed(channel=channel + 1, z=2)
    assert (parts.well, parts.site, parts.z) == (f"{chr(64 + well[0])}{well[1]:02}", site, 1)
    assert (other_channel.field, other_channel.time[:2]) == (parts.field, parts.time[:2])
    assert other_channel.channel != parts.channel
    assert parts.field not in (parsed(site=site + 1).field, parsed(time=time + 1).field)
    assert parsed(time=time + 1).time[:2] != parts.time[:2]


@given(
    st.text() | st.lists(st.sampled_from([*WRITERS[0].split("{"), *"_- .B0123٣²twsz"])).map("".join)
)
def test_any_name_is_taken_and_a_well_is_a_real_one(name):
    well = parse_name(name).well
    assert well is None or parse_well(well) == well


@given(u=st.integers(0, 15), v=st.integers(0, 15))
def test_swapping_leicas_u_and_v_transposes_the_plate(u, v):
    name = f"image--L0000--S00--U{u:02}--V{v:02}--J14--E01--O00--X01--Y00--T0000--Z00--C00.ome.tif"
    assert position(parse_name(name).well) == (v + 1, u + 1)
    assert position(parse_name(name, swap_wells=True).well) == (u + 1, v + 1)
