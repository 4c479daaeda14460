from pathlib import Path

import pytest

from celltally.formats.folders.fields import SourceFile, find_files, group_fields
from celltally.formats.folders.folder_names import folder_conditions
from celltally.formats.folders.folder_preview import preview


def grouped(*names, pattern=None):
    return group_fields([SourceFile(Path(), name) for name in names], pattern, index_depth="none")


def previewed(*names, pattern=None):
    return preview(grouped(*names, pattern=pattern), pattern, False)


def on_disk(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return group_fields(find_files([folder]))


def test_a_metaxpress_folder_with_time_and_z():
    names = [
        f"TimePoint_{t}/ZStep_{z}/Mix_{well}_s{s}_w{w}.tif"
        for t in (1, 2)
        for z in (1, 2, 3)
        for well in ("B02", "G11")
        for s in (1, 2)
        for w in (1, 2)
    ]
    lone = "TimePoint_1/ZStep_1/Mix_C03_s1_w1.tif"
    found = previewed(*names, lone, "TimePoint_1/Mix_B02_s1_w1_thumb.tif", "Mix.HTD")
    (plate,) = found.plates
    assert (plate.name, plate.rows, plate.wells) == ("Mix", 8, {"B02": 4, "G11": 4})
    assert (found.fields, found.sites, found.time_points, found.z_planes) == (8, 2, 2, 3)
    assert ([c.names for c in found.channels], found.notes) == ([("w1", "w2")], [])
    assert {each.reason for each in found.skipped} == {"A thumbnail.", "Not an image, by its name."}
    assert [(p.examples, "W2 is missing" in p.reason) for p in found.problems] == [([lone], True)]


@pytest.mark.parametrize(
    "names",
    [
        ("VID1_Green_B2_1_00d02h00m.tif", "VID1_Phase_B2_1_00d02h00m.tif"),
        ("Green_VID1_B2_1_00d02h00m.tif", "Phase_VID1_B2_1_00d02h00m.tif"),
        ("Green/VID1_B2_1_00d02h00m.tif", "Phase/VID1_B2_1_00d02h00m.tif"),
        ("run Green/VID1_Green_B2_1_00d02h00m.tif", "run Phase/VID1_Phase_B2_1_00d02h00m.tif"),
    ],
)
def test_an_incucytes_channel_is_in_the_prefix_or_the_folder(names):
    (field,) = grouped(*names).fields
    assert (field.plate, field.channels, field.time.seconds) == ("VID1", ("Green", "Phase"), 7200)


def test_an_incucytes_channel_folders_may_be_given_one_by_one(tmp_path):
    on_disk(tmp_path, {f"{c}/VID1_B2_1_00d02h00m.tif": "" for c in ("Green", "Red")})
    (field,) = group_fields(find_files([tmp_path / "Green", tmp_path / "Red"])).fields
    assert field.channels == ("Green", "Red")


def test_wells_sites_and_times_in_folders():
    (field,) = grouped("Plate 1/B02/Pos3/t5/image.tif").fields
    assert (field.plate, field.well, field.site, field.time.moment) == ("Plate 1", "B02", 3, 5)
    assert grouped("G1/image.tif").fields[0].well is None


def test_what_the_names_leave_open_is_said():
    leica = "chamber--U01--V00/image--L0000--S00--U01--V00--X00--Y00--T0000--Z00--C00.ome.tif"
    assert (previewed(leica).wells_unsure, previewed("B02.tif").wells_unsure) == (True, False)
    assert "Another field" in previewed("A1_01_1_1_DAPI_001.tif", "A1_02_1_1_Tsf_001.tif").notes[0]
    assert "No image's name fits" in previewed("a.tif", pattern="{well}").notes[0]


def test_the_pattern_that_is_suggested_for_scanr_gives_the_wells():
    name = "--W00014--P00002--Z00000--T00000--Alexa 488.tif"
    pattern = previewed(name).notes[0].partition("the pattern ")[2].partition(",")[0]
    assert previewed(name, pattern=pattern).plates[0].wells == {"B02": 1}


def test_a_pattern_joins_channels_from_folders_and_leaves_other_names_to_the_schemes():
    names = ("nuc/B2-1.tif", "mito/B2-1.tif", "other/deep_C03_s1.tif")
    fields = grouped(*names, pattern="{channel}/{well}-{site}").fields
    assert [(f.well, f.channels) for f in fields] == [("B02", ("mito", "nuc")), ("C03", ())]


def test_folders_that_differ_are_treatments():
    folders = ("/x/rep1/DMSO/Images", "/x/rep2/DMSO/Images", "/x/Noc_100nM_rep1/Images")
    found = [(c.name, c.replicate, c.role) for c in folder_conditions(folders).values()]
    assert found == [
        ("DMSO", "1", "negative"),
        ("DMSO", "2", "negative"),
        ("Noc 100 nM", "1", "dose"),
    ]
    assert folder_conditions(("/x/Pos1", "/x/Pos2")) == folder_conditions(["/x/DMSO"]) == {}


def test_the_real_indexes(real_data):
    files = real_data / "formats/files"
    for paths in ([files / "plate_operetta"], sorted(files.glob("plate_operetta/Images/*.tiff"))):
        field = group_fields(find_files(paths)).fields[0]
        assert (field.plate, field.channels) == ("Test_Sample_BALL", ("Fluorescein (FITC)",))
        assert field.pixel_size_um == pytest.approx(1.195952)
    fields = group_fields(find_files([files / "plate_yokogawa"])).fields
    assert [(f.well, f.pixel_size_um) for f in fields] == [("D08", 0.325), ("E03", 0.325)]


def test_a_later_harmony_index_describes_each_channel_once(tmp_path):
    names = {(c, t): f"r01c02f01p01-ch0{c}t0{t}.tiff" for t in (1, 2) for c in (1, 2)}
    entries = "".join(
        f'<Entry ChannelID="{c}"><ChannelName>{name}</ChannelName>'
        '<ImageResolutionX Unit="m">3E-07</ImageResolutionX></Entry>'
        for c, name in ((1, "Alexa 488"), (2, "DAPI"))
    )
    images = "".join(
        f"<Image><URL>r01c02/{name}</URL><ChannelID>{c}</ChannelID>"
        f"<MeasurementTimeOffset>{600 * (t - 1)}</MeasurementTimeOffset></Image>"
        for (c, t), name in names.items()
    )
    index = f'<E xmlns="x/HarmonyV7"><Plate><PlateID>007</PlateID></Plate>{entries}{images}</E>'
    files = {f"run/images/r01c02/{name}": "" for name in names.values()}
    fields = on_disk(tmp_path, files | {"run/index/4f2a.xml": index}).fields
    assert {(f.plate, f.channels) for f in fields} == {("007", ("Alexa 488", "DAPI"))}
    assert [(f.time.seconds, round(f.pixel_size_um, 6)) for f in fields] == [(0, 0.3), (600, 0.3)]


def test_yokogawas_settings_name_the_channels_and_its_list_gives_the_times(tmp_path):
    files = {f"P_B02_T000{t}F001L01A0{c}Z01C0{c}.tif": "" for t in (1, 2) for c in (1, 2)}
    channels = '<b:Channel b:Ch="1" b:Target="405"/><b:Channel b:Ch="2" b:Target="Actin"/>'
    records = "".join(
        f'<b:MeasurementRecord b:TimePoint="{t}" b:Time="2023-09-18T1{t}:00:00.4+02:00"/>'
        for t in (1, 2)
    )
    files |= {"a.mes": f'<S xmlns:b="b">{channels}</S>', "a.mlf": f'<D xmlns:b="b">{records}</D>'}
    fields = on_disk(tmp_path, files).fields
    assert [(f.channels, f.time.seconds) for f in fields] == [
        (("405 nm", "Actin"), seconds) for seconds in (0, 3600)
    ]


@pytest.mark.parametrize("text", ["", "<E><Plate>", '<E><Entry ChannelID="x"/></E>'])
def test_a_damaged_index_is_named_and_the_images_stay(tmp_path, text):
    grouping = on_disk(tmp_path, {"r01c01f01p01-ch1sk1fk1fl1.tiff": "", "Index.xml": text})
    assert (len(grouping.fields), [name for name, _ in grouping.notes]) == (1, ["Index.xml"])
