import logging
import shutil
import subprocess
import sys

from sqlalchemy import update

from celltally.cli.logs import WithoutSecrets
from celltally.db.tables import Identity
from celltally.services import accounts, disk_use, health
from celltally.services.installation import open_installation
from celltally.settings import Settings
from tests import databases
from tests.lab import Lab, write_fields


def ailment(lab):
    response = lab.client_with().get("/api/v1/health")
    assert (response.status_code, str(lab.site.folder.root) in response.text) == (503, False)
    return response.json()["detail"]


def test_health_notices_a_lost_data_folder(empty_lab):
    (empty_lab.site.folder.root / "identity").unlink()
    assert "missing" in ailment(empty_lab)
    assert "missing" in empty_lab.client.get("/server").text


def test_the_command_makes_no_new_folder_in_place_of_a_lost_one(tmp_path):
    line = [sys.executable, "-m", "celltally", "--data", tmp_path / "lost", "health"]
    done = subprocess.run(line, capture_output=True, text=True)
    assert (done.returncode, "missing" in done.stderr, list(tmp_path.iterdir())) == (1, True, [])


def test_health_notices_that_postgres_is_down_and_that_it_is_back(tmp_path, postgres_url):
    with open_installation(Settings(data=tmp_path, database_url=postgres_url)) as site:
        lab = Lab(site)
        databases.server().stop()
        try:
            assert "database cannot be reached" in ailment(lab)
        finally:
            databases.server().start()
        assert lab.client.get("/api/v1/health").is_success


def test_health_notices_another_database(empty_lab):
    with empty_lab.site.database.write() as session:
        session.execute(update(Identity).values(key="other"))
    assert "not this database's" in ailment(empty_lab)


def test_health_notices_a_full_disk_and_a_folder_that_takes_no_files(empty_lab, monkeypatch):
    monkeypatch.setattr(health, "LEAST_FREE_BYTES", 2**70)
    assert "full" in ailment(empty_lab)
    shutil.rmtree(empty_lab.site.folder.path("unfinished", ""))
    assert "cannot be written" in ailment(empty_lab)


def test_the_log_has_refusals_and_no_secrets(empty_lab, caplog):
    caplog.set_level(logging.INFO, "celltally")
    caplog.handler.setFormatter(WithoutSecrets("%(message)s"))
    link = empty_lab.client.post("/api/v1/invitations", json={}).text
    secret = link.partition("/join/")[2][:64]
    empty_lab.client.get(f"/join/{secret[:-1]}%0Aforged?next={secret}")
    logging.getLogger("celltally").error("Saving %s", accounts.hash_password("a long password"))
    refusal, saving = caplog.text.splitlines()
    assert (len(secret), saving) == (64, "Saving [hidden]")
    assert refusal.startswith("testclient GET /join/[hidden]%0Aforged: 404 in ")


def test_administrators_see_every_job_and_what_takes_the_room(lab, tmp_path):
    lab.client.post("/api/v1/projects", json={"name": "other"})
    lab.start_import(write_fields(tmp_path / "more", 1))
    lab.client.post("/api/v1/projects/other/train")
    lab.claim("images")
    page = lab.client.get("/server").text
    assert page.index(">running<") < page.index("/other/jobs") < page.index(">done<")
    with lab.site.database.read() as session:
        use = disk_use.measure(session, lab.site)
    files = [path for path in lab.site.folder.root.glob("*/**/*") if path.is_file()]
    stored = sum(path.stat().st_size for path in files)
    assert (sum(use.shelves.values()), use.database > 0) == (stored, True)
    owned = [(project.name, size) for project, size in use.projects]
    assert owned == [("p", stored), ("other", 0)]
