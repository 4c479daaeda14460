import pytest

from tests.lab import rows, write_fields


def import_labels(lab, tmp_path, *lines, header="image,x,y,label,parent"):
    (tmp_path / "labels.csv").write_text("\n".join([header, *lines]), encoding="utf-8")
    report = lab.import_(labels=tmp_path / "labels.csv")
    return [note["message"] for note in report["notes"] if note["kind"] != "note"]


def labelled(lab):
    return {cell["cell"]: cell["stage"] for cell in lab.cells() if cell["source"] == "human"}


@pytest.mark.parametrize("name", ["B02_s1.tif", "b02_S1.TIF", "C:\\lab\\B02_s1.tif", "B02_s1"])
def test_a_point_labels_the_cell_under_it(lab, tmp_path, name):
    cell = lab.cells()[3]
    line = f"{name},{float(cell['x']) + 2},{cell['y']},dividing,active"
    assert import_labels(lab, tmp_path, line) == []
    assert labelled(lab) == {cell["cell"]: "dividing"}
    assert ("dividing", "active") in [(s["name"], s["parent"]) for s in lab.get()["stages"]]


def test_each_point_that_gave_no_label_is_reported(lab, tmp_path):
    first, second = (f"B02_s1.tif,{cell['x']},{cell['y']}" for cell in lab.cells()[:2])
    misses = import_labels(
        lab, tmp_path, "B02_s1.tif,-5,9000,mature", "lost.tif,1,1,mature",
        f"{first},mature", f"{first},immature", f"{second},Mature",
    )  # fmt: skip
    assert [miss[:6] for miss in misses] == ["Line 2", "Line 3", "Line 4", "Line 5"]
    assert list(labelled(lab).values()) == ["mature"]


def test_a_faulty_table_gives_no_labels(lab, tmp_path):
    cell = lab.cells()[0]
    place = f"B02_s1.tif,{cell['x']},{cell['y']}"
    (cause,) = import_labels(lab, tmp_path, f"{place},a,b", f"{place},a,c")
    assert "Line 3" in cause
    assert (labelled(lab), len(lab.get()["stages"])) == ({}, 4)


def test_importing_labels_again_keeps_a_later_correction(lab, tmp_path):
    cell = lab.cells()[0]
    line = f"B02_s1.tif,{cell['x']},{cell['y']},mature"
    import_labels(lab, tmp_path, line)
    lab.label([cell], "immature")
    import_labels(lab, tmp_path, line)
    assert labelled(lab) == {cell["cell"]: "immature"}


@pytest.mark.parametrize("correction", ["immature", None])
def test_an_old_export_does_not_undo_a_later_correction(lab, tmp_path, correction):
    corrected, edited = cells = lab.cells()[:2]
    lab.label(cells, "mature")
    header, first, second = lab.call("GET", "/labels.csv").text.splitlines()
    lab.label([corrected], correction)
    expected = labelled(lab) | {edited["cell"]: "immature"}
    lines = first, second.replace("mature", "immature")
    (miss,) = import_labels(lab, tmp_path, *lines, header=header)
    assert miss.startswith("Line 2")
    assert "corrected" in miss
    assert labelled(lab) == expected


def test_exported_labels_import_unchanged(lab, tmp_path):
    lab.set_stages("=1+1", "größer, älter")
    lab.label(lab.cells(), lambda cell: ["=1+1", "größer, älter"][int(cell["cell"]) % 2])
    exported, before = lab.call("GET", "/labels.csv").text, labelled(lab)
    lab.post("/labels/clear", cells=list(map(int, before)))
    header, *lines = exported.splitlines()
    assert import_labels(lab, tmp_path, *lines, header=header) == []
    assert labelled(lab) == before
    assert len(rows(exported)) == len(before)


def test_a_name_that_fits_two_images_is_not_guessed(empty_lab, tmp_path):
    for week in ("one", "two"):
        write_fields(tmp_path / "weeks" / week, 1)
    empty_lab.import_(tmp_path / "weeks")
    cell = empty_lab.cells()[0]
    place = f"B02_s1.tif,{cell['x']},{cell['y']},mature"
    (miss,) = import_labels(empty_lab, tmp_path, place, f"one/{place}")
    assert "2 images" in miss
    assert labelled(empty_lab) == {cell["cell"]: "mature"}
