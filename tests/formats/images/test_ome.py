import numpy as np
import pytest
import tifffile

from celltally.errors import InputError
from celltally.formats.folders.fields import find_files, group_fields, read_field
from celltally.formats.images.pictures import read_pictures

OME = (
    '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06"{}>{}</OME>'
)


def image(*names):
    """An image with one channel in each of the named files."""
    planes = "".join(
        f'<TiffData FirstC="{c}" IFD="0" PlaneCount="1"><UUID FileName="{name}">id-{name}</UUID>'
        "</TiffData>"
        for c, name in enumerate(names)
    )
    sizes = f'SizeX="4" SizeY="4" SizeZ="1" SizeT="1" SizeC="{len(names)}"'
    return f'<Image><Pixels DimensionOrder="XYCZT" Type="uint8" {sizes}>{planes}</Pixels></Image>'


def write(path, value, body, with_id=True):
    description = OME.format(f' UUID="id-{path.name}"' * with_id, body)
    tifffile.imwrite(path, np.full((4, 4), value, "uint8"), description=description, metadata=None)


def values_in(folder):
    fields = group_fields(find_files([folder])).fields
    return [picture.pixels[:, 0, 0].tolist() for field in fields for picture in read_field(field)]


@pytest.mark.parametrize("names", [("a.tif", "b.tif"), ("a_w1.tif", "a_w2.tif")])
@pytest.mark.parametrize("companion", [False, True])
def test_an_image_in_several_files_is_read_once(tmp_path, names, companion):
    (tmp_path / "set.companion.ome").write_text(OME.format("", image(*names)))
    body = '<BinaryOnly MetadataFile="set.companion.ome"/>' if companion else image(*names)
    for value, name in enumerate(names, start=1):
        write(tmp_path / name, value, body)
    assert values_in(tmp_path) == [[1, 2]]


def test_a_position_per_file_as_micro_manager_saves_it(tmp_path):
    for value, name in enumerate(("a.tif", "b.tif"), start=1):
        write(tmp_path / name, value, image("a.tif") + image("b.tif"), with_id=False)
    assert values_in(tmp_path) == [[1], [2]]


@pytest.mark.parametrize("with_id", [False, True])
def test_a_renamed_file_is_still_read(tmp_path, with_id):
    write(tmp_path / "a.tif", 7, image("a.tif"), with_id)
    (tmp_path / "a.tif").rename(tmp_path / "renamed.tif")
    assert values_in(tmp_path) == [[7]]


def test_a_renamed_file_that_is_no_part_of_its_set_is_not_passed_over(tmp_path):
    write(tmp_path / "c.tif", 7, image("a.tif") + image("b.tif"), with_id=False)
    with pytest.raises(InputError, match="several files"):
        values_in(tmp_path)


@pytest.mark.parametrize(("present", "absent"), [("a.tif", "b.tif"), ("b.tif", "a.tif")])
def test_a_missing_file_is_named_and_not_filled_with_zeros(tmp_path, present, absent):
    write(tmp_path / present, 1, image("a.tif", "b.tif"))
    with pytest.raises(InputError, match=f"'{absent}' is missing"):
        values_in(tmp_path)


@pytest.mark.parametrize("name", ["../outside.tif", "link.tif"])
def test_files_outside_the_folder_are_not_read(tmp_path, name):
    (folder := tmp_path / "plate").mkdir()
    write(tmp_path / "outside.tif", 9, "")
    (folder / "link.tif").symlink_to(tmp_path / "outside.tif")
    write(folder / "a.tif", 1, image("a.tif", name))
    with pytest.raises(InputError, match="is missing"):
        list(read_pictures(folder / "a.tif"))
