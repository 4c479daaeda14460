import pytest

from celltally import limits
from tests.lab import API, write_fields


def upload(lab, import_id, name, content, **params):
    url = f"{API}/imports/{import_id}/files"
    return lab.client.put(url, params={"name": name, **params}, content=content)


def stored(lab, shelf):
    return list((lab.site.folder.root / shelf).iterdir())


def test_uploaded_files_are_imported_under_their_names(empty_lab, tmp_path):
    lab, import_id = empty_lab, empty_lab.post("/imports")["id"]
    (file,) = write_fields(tmp_path / "images", 1).iterdir()
    assert upload(lab, import_id, "../../x/field.tif", file.read_bytes()).status_code == 204
    upload(lab, import_id, "broken.tif", b"II*\0")
    lab.post(f"/imports/{import_id}/start")
    assert upload(lab, import_id, "late.tif", b"").status_code == 409
    lab.work()
    assert [image["name"] for image in lab.get("/images")["images"]] == ["x/field.tif"]
    assert [(n["kind"], n["name"]) for n in lab.get(f"/imports/{import_id}")["notes"]] == [
        ("failed", "broken.tif")
    ]
    assert stored(lab, "uploads") == []
    assert not list(tmp_path.rglob("field.tif"))


@pytest.mark.parametrize("content", [b"x" * 200, iter([b"x" * 80] * 3)], ids=["sized", "chunked"])
def test_an_oversized_upload_leaves_nothing(empty_lab, monkeypatch, content):
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 100)
    response = upload(empty_lab, empty_lab.post("/imports")["id"], "big.tif", content)
    assert response.status_code == 413
    assert stored(empty_lab, "uploads") == stored(empty_lab, "unfinished") == []


def test_server_folders_are_closed_by_default(empty_lab, tmp_path):
    response = empty_lab.client.post(f"{API}/imports", json={"folder": str(tmp_path)})
    assert response.status_code == 403


def test_only_what_is_under_a_root_is_imported(empty_lab, tmp_path):
    root, private = tmp_path / "root", write_fields(tmp_path / "private", 2)
    write_fields(root / "plate", 1)
    (root / "door").symlink_to(private)
    (root / "plate" / "link.tif").symlink_to(private / "B02_s2.tif")
    empty_lab.site.settings.import_roots.append(root)
    for folder in ("../private", str(private), "door"):
        assert empty_lab.client.post(f"{API}/imports", json={"folder": folder}).status_code == 404
    import_id = empty_lab.post("/imports", folder="plate")["id"]
    empty_lab.work()
    report = empty_lab.get(f"/imports/{import_id}")
    assert (report["images"], [note["name"] for note in report["notes"]]) == (1, ["link.tif"])


def resume(lab, import_id, *files):
    return lab.post(f"/imports/{import_id}/resume", files=list(files))["received"]


def test_an_interrupted_upload_goes_on_in_the_middle_of_a_file(empty_lab, tmp_path):
    lab, first = empty_lab, empty_lab.post("/imports")["id"]
    whole, cut = (file.read_bytes() for file in sorted(write_fields(tmp_path / "in", 2).iterdir()))
    a, b, c = ({"name": f"{n}.tif", "size": len(whole), "modified": "7"} for n in "abc")
    for file, content in ((a, whole), (b, cut[:1000]), (c, whole)):
        assert upload(lab, first, content=content, **file).status_code == 204
    second = lab.post("/imports")["id"]
    assert resume(lab, second, a, b, c | {"modified": "8"}) == {"a.tif": len(whole), "b.tif": 1000}
    assert upload(lab, second, content=cut[2000:], offset=2000, **b).status_code == 409
    assert upload(lab, second, content=cut, offset=1000, **b).status_code == 422
    for start, end in ((1000, 5000), (1000, 5000), (5000, None)):
        assert upload(lab, second, content=cut[start:end], offset=start, **b).status_code == 204
    assert cut in [path.read_bytes() for path in stored(lab, "uploads")]
    lab.post(f"/imports/{second}/start")
    lab.work()
    assert [image["name"] for image in lab.get("/images")["images"]] == ["a.tif", "b.tif"]


def test_a_file_that_arrived_in_part_is_named_and_not_read(empty_lab):
    import_id = empty_lab.post("/imports")["id"]
    upload(empty_lab, import_id, "labels.csv", b"image,x,y,label\n", size=99, role="labels")
    empty_lab.post(f"/imports/{import_id}/start")
    empty_lab.work()
    (note,) = empty_lab.get(f"/imports/{import_id}")["notes"]
    assert (note["kind"], note["message"]) == ("failed", "Only a part of it was uploaded.")


def test_only_ones_own_unstarted_uploads_are_taken_over(empty_lab):
    file, first = {"name": "a.tif", "size": 3, "modified": "7"}, empty_lab.post("/imports")["id"]
    upload(empty_lab, first, content=b"abc", **file)
    colleague = empty_lab.client_as("colleague", "manager")
    theirs = colleague.post(f"{API}/imports", json={}).json()["id"]
    answer = colleague.post(f"{API}/imports/{theirs}/resume", json={"files": [file]})
    assert answer.json() == {"received": {}}
    empty_lab.post(f"/imports/{first}/start")
    assert resume(empty_lab, empty_lab.post("/imports")["id"], file) == {}
