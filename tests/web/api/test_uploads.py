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
