import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx2
import pytest
from sqlalchemy import select, text, update

from celltally.db.database import Database
from celltally.db.tables import Project
from celltally.errors import ConflictError
from celltally.services.installation import move_to_postgres, open_installation
from celltally.settings import Settings
from tests import databases
from tests.lab import API, Lab, write_fields

TABLES = ("/cells.csv", "/history.csv", "/counts.csv?by=well")


@pytest.fixture
def on_postgres(postgres_url, tmp_path):
    return Settings(data=tmp_path / "data", database_url=postgres_url)


def test_an_installation_moves_whole_and_only_when_it_is_stopped(on_postgres, tmp_path):
    with open_installation(local := Settings(data=on_postgres.data)) as site:
        lab = Lab(site)
        lab.import_(write_fields(tmp_path / "images", 2))
        later = [{"name": "beginning", "parent": "young"}, {"name": "immature"}, {"name": "mature"}]
        lab.call("PUT", "/stages", json={"stages": [*later, {"name": "gone"}]})
        gone = max(stage["id"] for stage in lab.get()["stages"])
        lab.call("PUT", "/stages", json={"stages": later})
        lab.label(lab.take(30))
        lab.work()
        before = [lab.call("GET", table).text for table in TABLES]
        with pytest.raises(ConflictError, match="Stop it"):
            move_to_postgres(on_postgres)
    with pytest.raises(ConflictError, match="move-to-postgres"), open_installation(on_postgres):
        pass
    move_to_postgres(on_postgres)
    with pytest.raises(ConflictError, match="DATABASE_URL"), open_installation(local):
        pass
    with open_installation(on_postgres) as site:
        lab = Lab(site)
        assert [lab.call("GET", table).text for table in TABLES] == before
        assert lab.label(lab.take(5)) == 5
        lab.call("PUT", "/stages", json={"stages": [*later, {"name": "new"}]})
        assert max(stage["id"] for stage in lab.get()["stages"]) > gone


def test_a_database_is_refused_with_another_data_folder(on_postgres, tmp_path):
    with open_installation(on_postgres) as site:
        Lab(site)
    other = on_postgres.model_copy(update={"data": tmp_path / "other"})
    with pytest.raises(ConflictError, match="another data folder"), open_installation(other):
        pass


def test_writers_on_separate_connections_take_turns(empty_lab):
    place = empty_lab.site.settings.database_url or empty_lab.site.folder.database_file

    def count_up(_):
        with closing(Database(place)) as database:
            for _ in range(25):
                with database.write() as session:
                    session.execute(
                        update(Project).values(seed=session.scalar(select(Project.seed)) + 1)
                    )

    revision = empty_lab.site.database.revision()
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(count_up, range(4)))
    with empty_lab.site.database.read() as session:
        assert session.scalar(select(Project.seed)) == 100
    assert empty_lab.site.database.revision() != revision


def test_a_restart_of_postgres_is_said_and_then_forgotten(on_postgres):
    with open_installation(on_postgres) as site:
        lab = Lab(site)
        databases.server().stop()
        try:
            answer = lab.client.get(API)
        finally:
            databases.server().start()
        assert (answer.status_code, "cannot be reached" in answer.text) == (503, True)
        lab.set_stages("a", "b")


def test_a_full_database_refuses_labels_whole_until_there_is_room(tmp_path):
    with open_installation(Settings(data=tmp_path / "data")) as site:
        lab = Lab(site)
        lab.import_(write_fields(tmp_path / "images"))
        labels = [{"cell": int(cell["cell"]), "stage": "not a cell"} for cell in lab.cells()]
        for pages, status, saved in ((1, 503, 0), (10**6, 200, len(labels))):
            with site.database.write() as session:
                session.execute(text(f"PRAGMA max_page_count = {pages}"))
            answer = lab.client.post(f"{API}/labels", json={"labels": labels})
            assert (answer.status_code, lab.get()["labels"]) == (status, saved)
            assert ("disk is full" in answer.text) == (not saved)


def test_more_calls_at_once_than_postgres_has_connections_wait_their_turn(on_postgres):
    async def call_at_once(lab):
        options = {"base_url": "http://localhost", "headers": lab.client.headers}
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(lab.app), **options) as client:
            return await asyncio.gather(*(client.get(f"{API}/jobs") for _ in range(150)))

    with open_installation(on_postgres) as site:
        assert {answer.status_code for answer in asyncio.run(call_at_once(Lab(site)))} == {200}
