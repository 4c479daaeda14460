"""The stated limits that no reader's or route's own tests reach."""

from zipfile import ZipFile

import pytest

from celltally import limits
from celltally.errors import ThrottledError, TooLargeError
from celltally.formats.exports.model_file import read_model
from celltally.formats.images import stacks
from celltally.services import accounts
from tests.lab import API


def stages(count):
    return {"stages": [{"name": f"stage {number}"} for number in range(count)]}


def test_a_project_takes_the_stated_number_of_stages_and_no_more(empty_lab):
    assert empty_lab.client.put(f"{API}/stages", json=stages(200)).is_success
    refused = empty_lab.client.put(f"{API}/stages", json=stages(201))
    assert (refused.is_client_error, "at most 200 " in refused.text) == (True, True)


@pytest.mark.parametrize(
    ("path", "body", "limit"),
    [
        (f"{API}/queue", {"size": 1_001}, "1000"),
        (f"{API}/labels", {"labels": [{"cell": 1, "stage": "a"}] * 50_001}, "50000"),
        (f"{API}/notes", {"cell": 1, "text": "a" * 2_001}, "2000"),
        ("/api/v1/projects", {"name": "a" * 101}, "100"),
    ],
)
def test_too_large_a_call_is_told_the_limit(empty_lab, path, body, limit):
    refused = empty_lab.client.post(path, json=body)
    assert (refused.status_code, limit in refused.text) == (422, True)


@pytest.mark.parametrize(
    ("check", "largest", "too_large"),
    [
        (stacks.check_size, (1, 10_000, 11_000, 1), (1, 10_000, 11_001, 1)),
        (stacks.check_size, (64, 8, 8, 1), (65, 8, 8, 1)),
        (stacks.check_size, (16, 8_192, 8_192, 2), (16, 8_192, 8_193, 2)),
        (stacks.check_plane_count, (1_000_000,), (1_000_001,)),
        (stacks.check_field_count, (100_000,), (100_001,)),
    ],
)
def test_an_image_is_refused_by_the_sizes_in_its_header(check, largest, too_large):
    check(*largest)
    with pytest.raises(TooLargeError):
        check(*too_large)


def test_a_model_file_is_refused_before_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MODEL_BYTES", 9)
    with ZipFile(tmp_path / "model", "w") as archive:
        archive.writestr("anything", bytes(10))
    with pytest.raises(TooLargeError):
        read_model(tmp_path / "model")


def test_one_address_may_try_a_hundred_names(empty_lab):
    with empty_lab.site.database.write() as session:
        for number in range(100):
            accounts.note_attempt(session, f"name {number}", "here")
        with pytest.raises(ThrottledError):
            accounts.note_attempt(session, "one more", "here")
