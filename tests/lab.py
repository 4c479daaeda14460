"""A real installation to test against: SQLite, the data folder, the API and the jobs."""

import csv
import io
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import islice

import numpy as np
import tifffile
from fastapi.testclient import TestClient
from sqlalchemy import select, update

from celltally.db.tables import Job, Membership, User
from celltally.imaging.simulation import STAGES, simulated_plate
from celltally.services import accounts, credentials, imports, jobs, projects
from celltally.services.installation import open_installation
from celltally.web.app import create_app
from celltally.worker import ledger
from celltally.worker.loop import attempt
from celltally.worker.run import Run
from tests.databases import copy_installation, settings_for
from tests.warm import with_shared_routes

API = "/api/v1/projects/p"


@cache
def fields():
    return list(islice(simulated_plate(), 4))


def write_fields(folder, count=4):
    folder.mkdir(parents=True, exist_ok=True)
    for field in fields()[:count]:
        tifffile.imwrite(folder / f"{field.well}_s{field.site}.tif", field.pixels[0])
    return folder


def true_stage(cell):
    """The simulated stage of a cell from the queue or from cells.csv."""
    field = next(f for f in fields() if cell["image"].endswith(f"{f.well}_s{f.site}.tif"))
    distances = np.hypot(*(field.centres - (float(cell["x"]), float(cell["y"]))).T)
    return STAGES[field.stages[distances.argmin()]]


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


class Lab:
    """Works in the project `p`. Jobs run only when `work` is called."""

    def __init__(self, site):
        self.site, self.app = site, with_shared_routes(create_app(site))
        with site.database.write() as session:
            self.project = projects.find_project(session, "p") or projects.create_project(
                session, "p"
            )
            token = credentials.issue(session, "token", accounts.administrator(session, "admin"))
        self.client = self.client_with(token)

    def client_with(self, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return TestClient(self.app, base_url="http://localhost", headers=headers)

    def client_as(self, name, role=None):
        with self.site.database.write() as session:
            user = User(name=name, folded_name=name)
            session.add(user)
            session.flush()
            if role:
                session.add(Membership(project_id=self.project.id, user_id=user.id, role=role))
            return self.client_with(credentials.issue(session, "token", user))

    def call(self, method, path, **options):
        response = self.client.request(method, API + path, **options)
        assert response.is_success, response.text
        return response

    def get(self, path="", **params):
        return self.call("GET", path, params=params).json()

    def post(self, path, **body):
        return self.call("POST", path, json=body).json()

    def cells(self):
        return rows(self.call("GET", "/cells.csv").text)

    def counts(self, by="project"):
        return self.get("/counts", by=by)["rows"]

    def take(self, size, **options):
        return self.post("/queue", size=size, **options)["cells"]

    def set_stages(self, *names):
        self.call("PUT", "/stages", json={"stages": [{"name": name} for name in names]})

    def label(self, cells, stage=true_stage, **options):
        labels = [
            {"cell": int(c.get("id") or c["cell"]), "stage": stage(c) if callable(stage) else stage}
            for c in cells
        ]
        return self.post("/labels", labels=labels, **options)["changed"]

    def start_import(self, *paths, **options):
        with self.site.database.write() as session:
            given = imports.ImportOptions(paths=list(paths), **options)
            request = imports.begin(session, self.project, None, given)
            imports.start(session, self.project, request.id)
        return request.id

    def import_(self, *paths, **options):
        import_id = self.start_import(*paths, **options)
        self.work()
        return self.get(f"/imports/{import_id}")

    def claim(self, lane):
        with self.site.database.write() as session:
            session.execute(update(Job).filter_by(state="waiting").values(not_before=0))
            return ledger.claim(session, lane, None)

    def next_job(self, *lanes):
        with self.site.database.read() as session:
            open_ = set(session.scalars(select(Job.lane).where(Job.state.in_(jobs.OPEN))))
        claims = (self.claim(lane) for lane in lanes or jobs.LANES.values() if lane in open_)
        return next(filter(None, claims), None)

    def work(self, *lanes):
        """Run the jobs of these lanes, or of all, until none is left."""
        tries = Counter()
        with ThreadPoolExecutor(1) as executor:
            while job := self.next_job(*lanes):
                tries[job.id] += 1
                assert tries[job.id] < 10, job.error
                attempt(Run(self.site, job, executor))


@contextmanager
def open_lab(data, like=None):
    """A new installation, or a copy of the closed one `like`, which saves repeating its jobs."""
    with open_installation(settings_for(copy_installation(like, data) if like else data)) as site:
        yield Lab(site)


def squares(numbers, margin=2):
    """A 512 × 512 label image with a square for each number, 25 to a row, 20 pixels apart."""
    mask = np.zeros((512, 512), np.int32)
    for index, number in enumerate(numbers):
        top, left = 20 * (index // 25), 20 * (index % 25)
        mask[top + margin : top + 20 - margin, left + margin : left + 20 - margin] = number
    return mask


def write_image(tmp_path, name="a.tif"):
    return write_mask(tmp_path, fields()[0].pixels[0], name, "images")


def write_mask(tmp_path, mask, name="a.tif", folder="masks"):
    (tmp_path / folder).mkdir(exist_ok=True)
    tifffile.imwrite(tmp_path / folder / name, mask)
    return tmp_path / folder
