import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import httpx2
import psycopg
import pytest

from celltally.db.trouble import UNREACHABLE
from celltally.services.checking import faults
from tests import databases
from tests.deployment.programs import eventually
from tests.lab import API, true_stage

HOLD_THE_FIRST_MODEL = """
CREATE SEQUENCE tries;
CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS
    $$ BEGIN IF nextval('tries') = 1 THEN PERFORM pg_sleep(600); END IF; RETURN NEW; END $$;
CREATE TRIGGER hold BEFORE INSERT ON models FOR EACH ROW EXECUTE FUNCTION hold()
"""


@pytest.mark.skipif(not databases.ON_POSTGRES, reason="The run on Postgres has it.")
def test_a_server_outlives_a_restart_in_the_middle_of_a_label_and_of_a_job(lab, start):
    cells, url = lab.cells()[::8], lab.site.settings.database_url
    lab.label(cells[1:])
    label = {"labels": [{"cell": int(cells[0]["cell"]), "stage": true_stage(cells[0])}]}
    variables = databases.environment_for(lab.site.folder.root) | {"CELLTALLY_PRETRAINED": "off"}
    with closing(psycopg.connect(url, autocommit=True)) as ours, ThreadPoolExecutor(1) as thread:
        ours.execute(HOLD_THE_FIRST_MODEL)
        server = start("celltally", "serve", "--port", "0", "--no-browser", **variables)
        address = re.search(r"http://[\d.:]+", server.says("Ctrl-C").output)[0]
        options = {"json": label, "headers": lab.client.headers, "trust_env": False}
        send = partial(httpx2.post, f"{address}{API}/labels", timeout=180, **options)
        eventually(lambda: ours.execute("SELECT is_called FROM tries").fetchone()[0])
        cut_off = thread.submit(send)  # it cannot be saved before the job has
        databases.server().stop()
        try:
            answer = cut_off.result()
            server.says(f"must wait. {UNREACHABLE}")
        finally:
            databases.server().start()
    assert (answer.status_code, UNREACHABLE in answer.text) == (503, True)
    assert send().json()["changed"] == 1
    eventually(lambda: all(job["state"] == "done" for job in lab.get("/jobs")["jobs"]))
    assert lab.get()["labels"] == lab.get()["model"]["labels"] == len(cells)
    assert ("Traceback" in server.output, list(faults(lab.site.settings))) == (False, [])
