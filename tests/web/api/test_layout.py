import cv2
import numpy as np
import pytest
import tifffile

from tests.lab import API, fields


def write(folder, *names):
    """Small fields that all differ."""
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pixels = fields()[0].pixels[0, :128, :128].copy()
        pixels[0, :8] = np.random.default_rng(list(str(folder / name).encode())).integers(0, 99, 8)
        (cv2.imwrite if name.endswith("png") else tifffile.imwrite)(str(folder / name), pixels)
    return folder


def table(tmp_path, text):
    (tmp_path / "map.csv").write_text(text, encoding="utf-8")
    return tmp_path / "map.csv"


def save(lab, text, **params):
    return lab.call("PUT", "/layout", content=text, params=params).json()["layout"]


def treatments(lab):
    """By image, as the exports have them."""
    return {cell["image"]: cell["treatment"] for cell in lab.cells()}


def test_harmony_names_join_a_map_that_came_first(empty_lab, tmp_path):
    save(empty_lab, "well,drug\nB2,DMSO\nB03,Noc 100 nM\nB4,Noc 1 µM")
    names = [f"r02c{column:02}f01p01-ch1sk1fk1fl1.tiff" for column in (2, 3, 5)]
    report = empty_lab.import_(write(tmp_path / "in", *names))
    assert treatments(empty_lab) == dict(zip(names, ["DMSO", "Noc 0.1 µM", ""], strict=True))
    assert [note["message"] for note in report["notes"]] == ["B04", "B05"]
    shown = empty_lab.get("/layout")
    assert (shown["without_images"], shown["without_entry"]) == (["B04"], ["B05"])


def test_ordinary_names_give_plate_and_well(empty_lab, tmp_path):
    names = ("B02_s1_w1.tif", "plate1/B02.tif", "B03_s1.png", "rep1_B02_f3.tif")
    empty_lab.import_(write(tmp_path / "in", *names))
    places = {cell["image"]: (cell["plate"], cell["well"]) for cell in empty_lab.cells()}
    expected = [("", "B02"), ("plate1", "B02"), ("", "B03"), ("rep1", "B02")]
    assert places == dict(zip(names, expected, strict=True))


def test_a_map_reaches_the_plates_that_it_names_or_all(empty_lab, tmp_path):
    empty_lab.import_(write(tmp_path / "in", "Plate 01/B02.tif", "0042/B02.tif"))
    save(empty_lab, "well,drug\nB2,x")
    assert set(treatments(empty_lab).values()) == {"x"}
    shown = save(empty_lab, "plate,well,drug\n42,B2,y\n9,B2,z")
    assert treatments(empty_lab) == {"Plate 01/B02.tif": "x", "0042/B02.tif": "y"}
    assert shown["without_images"] == ["9 B02"]
    save(empty_lab, "plate,well,drug\nfirst,B3,z", plate="Plate 01")
    assert treatments(empty_lab) == {"Plate 01/B02.tif": "", "0042/B02.tif": "y"}


def test_the_next_plates_map_leaves_the_first_alone(empty_lab, tmp_path):
    for plate, drug in (("one", "x"), ("two", "y")):
        folder = write(tmp_path / plate, f"{plate}_B02.tif")
        empty_lab.import_(folder, plate_map=table(tmp_path, f"well,drug\nB2,{drug}"))
    assert treatments(empty_lab) == {"one_B02.tif": "x", "two_B02.tif": "y"}


def test_an_unnamed_plate_never_takes_the_next_plates_map(lab):
    save(lab, "plate,well,drug\nfirst,B2,x")
    assert treatments(lab)["B02_s1.tif"] == "x"
    assert save(lab, "plate,well,drug\nnext,B2,y")["without_images"] == ["first B02", "next B02"]
    save(lab, "well,drug\nB2,z")
    save(lab, "well,drug\nB2,y", plate="next")
    assert treatments(lab)["B02_s1.tif"] == "z"


def test_parts_under_one_name_are_one_plate(empty_lab, tmp_path):
    empty_lab.import_(write(tmp_path / "a", "B02.tif", "B03.tif"))
    for well in ("B02", "B04"):
        empty_lab.import_(write(tmp_path / well, f"{well}.tif"), plate="second")
    plates = {
        p["name"]: [w["well"] for w in p["wells"]] for p in empty_lab.get("/layout")["plates"]
    }
    assert plates == {"": ["B02", "B03"], "second": ["B02", "B04"]}
    report = empty_lab.import_(write(tmp_path / "b", "x/C02.tif", "y/C02.tif"), plate="third")
    assert (report["images"], "several plates" in report["job"]["error"]) == (0, True)


def test_a_preview_and_a_bad_map_change_nothing(lab, tmp_path):
    before = save(lab, "well,drug\nB2,x")
    shown = lab.call("POST", "/layout/preview", content="well,drug\nB2,y").json()["layout"]
    assert shown["plates"][0]["wells"][0]["condition"]["name"] == "y"
    assert lab.client.put(f"{API}/layout", content="well,drug\nB2,y\nB2,z").status_code == 422
    assert lab.import_(plate_map=table(tmp_path, "nothing"))["note_counts"]["failed"] == 1
    assert lab.get("/layout") == before
    lab.call("DELETE", "/layout")
    assert set(treatments(lab).values()) == {""}


def test_images_on_no_plate_by_table_by_folder_and_by_hand(empty_lab, tmp_path):
    names = ("ctrl/a.tif", "ctrl/b.tif", "noc/a.tif", "other/a.tif")
    empty_lab.import_(write(tmp_path / "in", *names))
    shown = save(empty_lab, "folder,condition,rep\nCtrl,DMSO,1\nnoc\\,Noc,1\ngone,x,1")
    assert (shown["without_images"], shown["without_entry"]) == (["gone"], ["other/a.tif"])
    empty_lab.post("/layout/paint", folders=["in/other"], change={"treatment": "noc"})
    second = shown["folders"][0]["images"][1]["id"]
    shown = empty_lab.post("/layout/paint", images=[second], change={"replicate": 2})
    assert treatments(empty_lab) == dict(zip(names, ["DMSO", "DMSO", "Noc", "Noc"], strict=True))
    assert [i["condition"]["replicate"] for i in shown["folders"][0]["images"]] == ["1", "2"]


def test_painting_keeps_what_it_does_not_name(lab):
    def paint(wells, **change):
        shown = lab.post("/layout/paint", wells=[wells], change=change)["plates"][0]["wells"]
        parts = ("name", "role", "replicate")
        return {w["well"]: tuple(w["condition"][part] for part in parts) for w in shown}

    paint("B2:B3", dose=5, unit="um", replicate="1")
    assert paint("B2:B3", treatment="Noc")["B03"] == ("Noc 5 µM", "dose", "1")
    assert paint("B2", treatment="DMSO")["B02"] == ("DMSO", "negative", "1")
    assert paint("B3", treatment=None)["B03"] == (None, None, "1")


@pytest.mark.parametrize(
    ("path", "body", "images"),
    [("/images/1/exclusion", {}, [1]), ("/wells/exclusion", {"wells": ["b2"]}, [1, 2])],
)
def test_an_exclusion_needs_a_reason_and_can_be_undone(lab, path, body, images):
    before = lab.counts()[0]["total"]
    assert lab.client.put(API + path, json={**body, "reason": " "}).status_code == 422
    lab.call("PUT", path, json={**body, "reason": "a bubble"})
    save(lab, "well,drug\nB2,x")
    listed = lab.get("/quality")["images"]
    assert {image["id"]: image["excluded"] for image in listed} == dict.fromkeys(images, "a bubble")
    assert lab.counts()[0]["total"] < before
    lab.call("PUT", path, json={**body, "reason": None})
    assert (lab.get("/quality")["images"], lab.counts()[0]["total"]) == ([], before)


def test_spoiled_fields_are_flagged_and_still_counted(empty_lab, tmp_path):
    planes = [field.pixels[0, top : top + 256, :256] for field in fields() for top in (0, 256)]
    noise = np.random.default_rng(0).normal(0, 3, (256, 256))
    planes[0] = cv2.GaussianBlur(planes[0], (0, 0), 4) + noise
    planes[1] = np.minimum(planes[1], np.quantile(planes[1], 0.94))
    planes[2] = np.median(planes[2]) + noise
    (tmp_path / "in").mkdir()
    for site, plane in enumerate(planes, start=1):
        tifffile.imwrite(tmp_path / f"in/B02_s{site}.tif", plane.astype(np.uint16))
    empty_lab.import_(tmp_path / "in")
    found = {
        i["name"][4:6]: (i["flags"], i["excluded"]) for i in empty_lab.get("/quality")["images"]
    }
    flags = {"s1": "out of focus", "s2": "saturated", "s3": "empty"}
    assert found == {site: ([flag], None) for site, flag in flags.items()}
    page = empty_lab.client.get("/projects/p/images", params={"show": "out of focus"}).text
    assert page.count('<li id="image-') == page.count("<p>B02_s1.tif") == 1
