"""A project that gives every page something to show, in which all that has a name has one name."""

from urllib.parse import quote

import tifffile

from celltally.formats.tables.csv_text import csv_lines
from celltally.imaging.simulation import STAGES
from celltally.services import accounts, credentials, projects
from tests.frozen.make import without_figures
from tests.lab import API, fields, true_stage
from tests.routes import fill, routes

# It would also break out of an attribute, in either kind of quotes.
MARKUP = """<script>" injected="' injected='"""
FORMULA = "=1+1"
NOT_FOR_READING = ("/enter/{secret}",)  # it signs in, and shows nothing
# Queries that show something else than the bare address does.
VIEWS = ("counts?by=image", "counts?by=well", "counts?by=treatment", "cells?like={cell_id}")
VIEWS += ("cells?new=true", "images/{image_id}?cell={cell_id}", "delete-images?images={image_id}")


class Furnished:
    """The project, a stage, a file, a treatment, an account and more are all called `name`."""

    def __init__(self, lab, name, folder):
        self.lab, self.name = lab, name
        self._import(folder)
        self.colleague = lab.client_as(name, "manager")
        self._delete_some()
        self._label()
        self._add_the_rest()
        with lab.site.database.write() as session:
            projects.get_project(session, "p").name = name
            self.setup = credentials.issue(session, "setup")
            user = accounts.find_user(session, name)
            user.is_admin = True
            self.cookie = credentials.issue(session, "session", user)

    def addresses(self):
        """One for each GET route, and the further views."""
        paths = [path for method, path in routes(self.lab.app) if method == "GET"]
        paths += [f"/projects/{{name}}/{view}" for view in VIEWS]
        return [self._address(path) for path in paths if path not in NOT_FOR_READING]

    def _address(self, path):
        secret = {"setup": self.setup, **self.secrets}.get(path.split("/")[1])
        values = self.ids | {"name": quote(self.name, safe=""), "secret": secret}
        values["deleted_id"] = self.deleted["images" if "{name}" in path else "project"]
        return fill(path, values.__getitem__)  # a KeyError asks for a new entry in `ids`

    def _import(self, folder):
        folder.mkdir()
        some = fields()[:3]
        names = [f"{field.well}_s{field.site}.tif" for field in some]
        for name, field in zip(names, some, strict=True):
            tifffile.imwrite(folder / name, field.pixels[0])
        lab, stages = self.lab, [self.name, *STAGES[1:]]
        lab.set_stages(*stages)
        upload = f"/imports/{lab.post('/imports', plate=self.name)['id']}"
        for name in names:  # uploaded, as not every system allows such a file
            data, named = (folder / name).read_bytes(), {"name": f"{self.name}_{name}"}
            lab.call("PUT", f"{upload}/files", params=named, content=data)
        lab.call("POST", f"{upload}/start")
        lab.work()
        rows = [(some[0].well, "DMSO", "negative"), (some[2].well, self.name, "")]
        lab.call("PUT", "/layout", content=csv_lines([("well", "treatment", "role"), *rows]))

    def _delete_some(self):
        second = self.lab.get("/images")["images"][1]["id"]
        self.deleted = {
            "images": self._as_colleague(f"{API}/deleted-images", images=[second])["id"]
        }
        self._as_colleague("/api/v1/projects", name=self.name)
        gone = self.colleague.delete(f"/api/v1/projects/{quote(self.name, safe='')}")
        self.deleted["project"] = gone.json()["id"]

    def _label(self):
        lab, cells = self.lab, self.lab.cells()[::4]
        stages = [true_stage(cell).replace(STAGES[0], self.name) for cell in cells]
        labels = [{"cell": int(c["cell"]), "stage": s} for c, s in zip(cells, stages, strict=True)]
        lab.post("/labels", labels=labels)
        second = [label | {"stage": self.name} for label in labels[:8]]  # some of them conflicts
        self._as_colleague(f"{API}/labels", labels=second)
        self._as_colleague(f"{API}/notes", cell=labels[0]["cell"], text=self.name)
        lab.work()
        self.cell = labels[0]["cell"]

    def _add_the_rest(self):
        lab, name = self.lab, self.name
        snapshot = self._as_colleague(f"{API}/snapshots", name=name)
        download = self._as_colleague(f"{API}/downloads", what="counts")
        with without_figures():
            lab.work()
        image, stage = lab.get("/images")["images"][0]["id"], lab.get("/stages")["stages"][0]["id"]
        self._as_colleague("/api/v1/tokens", name=name)
        invitation = self._as_colleague(f"{API}/invitations", role="viewer", note=name)
        user = self.colleague.get("/api/v1/me").json()["id"]
        reset = lab.client.post(f"/api/v1/accounts/{user}/reset").json()
        self.secrets = {"join": invitation["secret"], "reset": reset["secret"]}
        self.ids = dict.fromkeys(("stage_id", "label", "predicted"), stage)
        self.ids |= {"image_id": image, "cell_id": self.cell, "user_id": user, "import_id": 1}
        self.ids |= {"snapshot_id": snapshot["id"], "download_id": download["id"]}

    def _as_colleague(self, path, **body):
        response = self.colleague.post(path, json=body)
        assert response.is_success, response.text
        return response.json() if response.content else None
