"""What the visitor does. Routes that read are found by walking the application."""

from typing import Any

from sqlalchemy import select, update

from benchmarks.everything.projects import WELLS, plate_map
from benchmarks.everything.visitor import PASSWORD, Visitor, in_short
from celltally.db.tables import Model, Project, Snapshot
from tests.routes import routes

# Queries that show something else than the bare address does, or that it cannot do without.
VIEWS = {
    "PAGE/counts": ("", "by=image", "by=well", "precision=1"),
    "PAGE/counts/over-time": ("", "lines=well"),
    "PAGE/cells": ("", "stage=stage 2", "like={cell_id}", "new=true", "source=uncertain"),
    "PAGE/delete-images": ("images={image_id}",),
    "API/cells": ("", "stage=stage 2", "like={cell_id}"),
    "API/counts": ("", "by=well", "by=treatment", "by=image"),
    "API/counts.csv": ("", "by=well", "by=treatment", "by=image"),
    "API/counts-over-time": ("", "by=well", "by=treatment"),
    "API/counts-over-time.csv": ("", "by=well", "by=treatment"),
    "API/figure.png": ("", "kind=heatmap"),
    "API/figure.svg": ("", "kind=replicates", "kind=heatmap", "kind=doses", "kind=time"),
    "API/images/{image_id}/picture.png": ("", "size=256", "left=20&top=20&right=900&bottom=900"),
    # With the project's nucleus channel, and with none. One of the two needs a new recipe.
    "API/images/{image_id}/preview.png": ("nucleus_channel={channel}", ""),
    "API/model/confused": ("label={label}&predicted={predicted}",),
}
# These need something that a change makes, and are called there.
LATER = ("{secret}", "{deleted_id}", "{snapshot_id}", "{download_id}", "/columns")
ONCE_ABOVE_MS = 1_000
PASSWORDS = {"password": PASSWORD, "again": PASSWORD}


def look(visit: Visitor) -> None:
    """Twice, with a label saved in between, so that nothing is spared that a label undoes."""
    lab = visit.lab
    paths = [in_short(path) for method, path in routes(lab.app) if method == "GET"]
    stage = next(each["id"] for each in lab.get("/stages")["stages"] if each["name"] == "stage 2")
    visit.ids |= dict.fromkeys(("stage_id", "label", "predicted"), stage)
    visit.ids |= {"image_id": 1, "cell_id": 1, "import_id": 1}
    visit.ids["channel"] = lab.get("/outlines")["settings"]["nucleus_channel"] or 1
    visit.ids["user_id"] = next(p["id"] for p in lab.get("/members")["members"])
    for path in (path for path in paths if not any(part in path for part in LATER)):
        for query in VIEWS.get(path, ("",)):
            for name in ("stage 1", "stage 2"):
                lab.label([{"id": 2}], name)
                visit(f"GET {path}?{query}".removesuffix("?"))
                if visit.stopwatch.last.cpu > ONCE_ABOVE_MS or not visit.stopwatch.last.whole:
                    break


def _said(cells: list[Any], stage: str = "stage 1") -> dict[str, object]:
    return {"labels": [{"cell": cell, "stage": stage} for cell in cells]}


def label(visit: Visitor) -> None:
    cells = [cell["id"] for cell in visit("POST API/queue", json={"any_cell": True})["cells"]]
    visit("POST API/queue/renew")
    visit("POST API/labels", json=_said(cells))
    visit("POST API/labels", "in the gallery", json=_said(cells, "stage 3") | {"where": "gallery"})
    visit("POST API/labels/clear", json={"cells": cells})
    visit("POST API/notes", json={"cell": 1, "text": "A note"})
    visit("POST PAGE/cells/{cell_id}/notes", data={"text": "Another"})
    visit("POST API/audits", json={"count": 20})
    visit("POST PAGE/counts/audits", data={"count": 0})
    visit("PUT API/agreement", json={"second_share": 0.3})
    visit("POST API/queue", "with second opinions", json={"release": True})
    visit("POST PAGE/agreement", data={"percent": 0})
    first, second = visit.lab.get("/conflicts")["conflicts"][:2]
    visit("POST API/conflicts", json=_said([first["cell"]]))
    visit.ids["cell_id"] = second["cell"]
    visit("POST PAGE/conflicts/{cell_id}", data={"stage": "stage 1"})


def tune(visit: Visitor) -> None:
    visit("PATCH API/settings", json={"accept": 0.95})
    visit("GET PAGE/counts", "with new thresholds")
    visit("POST PAGE/model/thresholds", data={"accept_percent": 90, "review_percent": 80})
    visit("POST PAGE/settings", data={"learner": "default", "count_border": True})
    visit("POST PAGE/model/learner", data={"learner": "default"})
    visit("PUT API/model/positive", json={"stage": "stage 2"})
    visit("GET PAGE/model", "with a positive stage")
    visit("POST PAGE/model/positive", data={"stage": 0, "percent": 50})
    visit("PUT API/models/pinned", json={"version": visit.lab.get("/models")["published"]})
    for request in ("POST PAGE/model/pin", "POST API/model/learners", "POST PAGE/model/learners"):
        visit(request)
    visit("PATCH API/guide", json={"outlines_checked": True})
    visit("POST PAGE/guide", data={"under_way": True})
    visit("PATCH API", json={"name": "p"})
    visit("POST PAGE/rename", data={"new_name": "p"})
    named = [
        {"name": c["name"], "colour": "#00ff00"} for c in visit("GET API/channels")["channels"]
    ]
    visit("PUT API/channels", json={"channels": named})
    visit.ids |= {"job_id": visit("POST API/train")["id"], "action": "cancel"}
    visit("POST API/jobs/{job_id}/cancel")
    visit("POST API/jobs/{job_id}/retry")
    visit("POST PAGE/jobs/{job_id}/{action}")


def let_go(visit: Visitor) -> None:
    """Of the project's own model, as if it had come from a file."""
    for request in ("DELETE API/model/inherited", "POST PAGE/model/let-go"):
        with visit.lab.site.database.write() as session:
            session.execute(update(Project).values(inherited_key=session.scalar(select(Model.key))))
        visit(request)


def prepare_downloads(visit: Visitor) -> None:
    visit.ids["download_id"] = visit("POST API/downloads", json={"what": "exclusions"})["id"]
    visit.lab.work("download")
    visit("GET API/downloads/{download_id}")
    visit("GET API/downloads/{download_id}/file")
    for what in ("workbook", "report", "time", "features", "crops"):
        visit.ids["download_id"] = visit("POST API/downloads", what, json={"what": what})["id"]
        visit("POST API/downloads/{download_id}/cancel")


def take_snapshots(visit: Visitor) -> None:
    visit.ids["snapshot_id"] = visit("POST API/snapshots", json={"name": "one"})["id"]
    visit("DELETE API/snapshots/{snapshot_id}")
    visit("POST PAGE/export", data={"title": "two"})
    with visit.lab.site.database.read() as session:
        visit.ids["snapshot_id"] = session.scalar(select(Snapshot.id))
    visit("GET PAGE/snapshots/{snapshot_id}/delete")
    visit("POST PAGE/snapshots/{snapshot_id}/delete")


def change_stages(visit: Visitor) -> None:
    listed = [stage for stage in visit.lab.get("/stages")["stages"] if "not a" not in stage["name"]]
    ids = {stage["name"]: stage["id"] for stage in listed}
    visit("PUT API/stages", json={"stages": listed})
    visit("PUT API/stages/{stage_id}", json=listed[[*ids].index("stage 2")] | {"colour": "#123456"})
    row = {"name": "stage 2", "colour": "#654321", "key": "", "parent": ids.get("group 0", 0)}
    visit("POST PAGE/stages/save?id={stage_id}", data=row)
    for request, sent, place in (
        ("POST API/stages/{stage_id}/merge", {"json": {"into": ids["stage 1"]}}, "API"),
        ("POST PAGE/stages/{stage_id}/merge", {"data": {"into": ids["stage 1"]}}, "PAGE"),
        ("DELETE API/stages/{stage_id}", {}, "API"),
    ):
        visit(request, **sent)
        visit.ids["change_id"] = visit.lab.get("/stage-changes")["changes"][0]["id"]
        visit(f"POST {place}/stage-changes/{{change_id}}/undo")
    visit("POST PAGE/stages", data={"new": "one more"})
    visit("POST API/stages/{stage_id}/groups", json={"stages": {"a": [3], "b": [4]}})
    visit("POST PAGE/stages/{stage_id}/groups", data={"name": ["c", "d"], "cell": ["0-5", "1-6"]})


def lay_out(visit: Visitor) -> None:
    shown, change = visit.lab.get("/layout"), {"treatment": "Other"}
    visit("PUT API/images/{image_id}/exclusion", json={"reason": "Blurred"})
    visit("POST PAGE/images/{image_id}/exclusion", data={"include": True})
    if shown["plates"]:
        visit("POST API/layout/paint", json={"wells": ["A01:B06"], "change": change})
        visit("PUT API/wells/exclusion", json={"wells": ["A01"], "reason": None})
    else:
        folders = [shown["folders"][-1]["name"]]
        visit("POST API/layout/paint", json={"folders": folders, "change": change})
    visit("POST API/layout/preview", content=plate_map(WELLS))
    visit("PUT API/layout", content=plate_map(WELLS))
    visit("DELETE API/layout")


def correct(visit: Visitor) -> None:
    """Each removed cell has a label, which then waits for a review."""
    request = "POST API/images/{image_id}/corrections"
    for image, place, sent in (
        (1, "API", {"json": {"cells": []}}),
        (min(2, visit.lab.get()["images"]), "PAGE", {"data": {"to_none": True}}),
    ):
        cell, *others = visit.lab.get(f"/images/{image}/cells", limit=3)["cells"]
        visit.lab.label([cell], "stage 1")
        visit.ids |= {"image_id": image, "cell_id": cell["id"]}
        visit(request, "remove", json={"action": "remove", "cells": [cell["id"]]})
        visit(f"GET {place}/reviews", "with one to review")
        visit(f"POST {place}/reviews/{{cell_id}}", **sent)
        visit(request, "add", json={"action": "add", "points": [[cell["x"], cell["y"]]]})
    if others:
        x, y = others[0]["x"], others[0]["y"]
        cut = {"cells": [others[0]["id"]], "points": [[x - 40, y], [x + 40, y]]}
        visit(request, "split", json={"action": "split", **cut})
    visit("GET API/images/{image_id}/preview.png?size=1.5&nucleus_channel=1")
    visit("PUT API/outlines", json={"size": 1.5})


def bring_files(visit: Visitor) -> None:
    (sources,) = map(str, visit.lab.site.settings.import_roots)
    names = [f"{well}_s{site}_w{w}.tif" for well in WELLS for site in (1, 2) for w in range(1, 6)]
    visit("POST API/imports/preview", "3,840 names", json={"names": names})
    visit("POST API/imports/preview", "a folder", json={"folder": sources})
    visit.ids["import_id"] = visit("POST API/imports", json={})["id"]
    table = "area,length\n" + "".join(f"{n},{n % 7}\n" for n in range(100_000))
    visit(
        "POST API/imports/{import_id}/resume", json={"files": [{"name": n} for n in names[:2000]]}
    )
    visit("PUT API/imports/{import_id}/files?name=a.csv", content=table)
    visit("GET API/imports/{import_id}/columns?file=a.csv")
    visit("POST API/imports/{import_id}/start")
    visit("POST API/links", json={"folder": sources})


def manage_people(visit: Visitor) -> None:
    for place in ("API", "PAGE"):
        visit(f"POST {place}/labellers/{{user_id}}/withdraw")
        visit(f"POST {place}/labellers/{{user_id}}/restore")
    for place, page in (("API", "PAGE/team"), ("/api/v1", "/accounts")):
        offer = {"role": "viewer"} if place == "API" else {}
        visit(f"POST {page}/invitations", data=offer)
        visit(f"POST {place}/invitations", json=offer)
        first, second = visit(f"GET {place}/invitations")["invitations"]
        visit.ids["invitation_id"] = first["id"]
        visit(f"DELETE {place}/invitations/{{invitation_id}}")
        visit.ids["invitation_id"] = second["id"]
        visit(f"POST {page}/invitations/{{invitation_id}}/revoke")
    name = visit.lab.get("/members")["members"][0]["name"]
    visit("PATCH API/members/{user_id}", json={"role": "viewer"})
    visit("POST PAGE/team/members/{user_id}", data={"role": "labeller"})
    visit("DELETE API/members/{user_id}")
    visit("POST API/members", json={"name": name, "role": "viewer"})
    visit("POST PAGE/team/members/{user_id}/remove")
    visit("POST PAGE/team/members", data={"account": name, "role": "viewer"})
    visit("PATCH /api/v1/accounts/{user_id}", json={"administrator": True})
    visit("POST /accounts/{user_id}", data={"administrator": False})
    visit("POST /tokens", data={"name": "one"})
    visit.ids["token_id"] = visit("POST /api/v1/tokens", json={"name": "two"})["id"]
    visit("DELETE /api/v1/tokens/{token_id}")
    visit.ids["token_id"] -= 1
    visit("POST /tokens/{token_id}/revoke")


def _secret(visit: Visitor, request: str, **body: str) -> dict[str, str]:
    visit.ids["secret"] = visit(request, json=body)["secret"]
    return {"secret": visit.ids["secret"]}


def sign_in(visit: Visitor) -> None:
    invite, reset = "POST API/invitations", "POST /api/v1/accounts/{user_id}/reset"
    newcomer = {"name": "fifth", "password": PASSWORD}
    visit(
        "POST /api/v1/invitations/register", json=_secret(visit, invite, role="viewer") | newcomer
    )
    guest = visit.lab.client_as("guest").headers
    visit(
        "POST /api/v1/invitations/accept", json=_secret(visit, invite, role="viewer"), headers=guest
    )
    _secret(visit, invite, role="manager")
    visit("POST /join/{secret}/accept", headers=guest)
    _secret(visit, invite, role="viewer")
    visit("GET /join/{secret}")
    visit("POST /join/{secret}", data={"name": "sixth", **PASSWORDS})
    visit("POST /accounts/{user_id}/reset")
    visit("POST /api/v1/reset", json=_secret(visit, reset) | {"password": PASSWORD})
    _secret(visit, reset)
    visit("GET /reset/{secret}")
    visit("POST /reset/{secret}", data=PASSWORDS)
    visit.ids["secret"] = visit.link("enter")
    visit("GET /enter/{secret}")
    visit.ids["secret"] = visit.link("setup")
    visit("GET /setup/{secret}")
    visit("POST /setup/{secret}", data={"name": "admin", **PASSWORDS})
    visit("PUT /api/v1/password", json={"current": PASSWORD, "password": PASSWORD})
    visit("POST /password", data={"current": PASSWORD, **PASSWORDS})
    visit("POST /sign-in", data=newcomer)
    visit("POST /sign-out")


def delete_images(visit: Visitor) -> None:
    """The first image twice, and then all that came with it."""
    visit.ids["deleted_id"] = visit("POST API/deleted-images", json=_gone(images=[1]))["id"]
    visit("POST API/deleted-images/{deleted_id}/restore")
    _delete_by_page(visit, images=[1])
    visit("POST PAGE/deleted-images/{deleted_id}/restore")
    gone = visit("POST API/deleted-images", "a whole import", json=_gone(import_id=1))
    visit.ids["deleted_id"] = gone["id"]
    visit("POST API/deleted-images/{deleted_id}/restore", "a whole import")
    _delete_by_page(visit, images=[1])
    visit("GET PAGE/deleted-images/{deleted_id}/for-good")
    visit("DELETE API/deleted-images/{deleted_id}?confirm=true")
    if visit.lab.get()["images"]:
        _delete_by_page(visit, images=[2])
        visit("POST PAGE/deleted-images/{deleted_id}/for-good")


def _gone(**choice: object) -> dict[str, object]:
    return {"confirm": True, **choice}


def _delete_by_page(visit: Visitor, **choice: object) -> None:
    visit("POST PAGE/delete-images", data=_gone(**choice))
    visit.ids["deleted_id"] = visit.lab.get("/deleted-images")["deleted"][0]["id"]


def delete_projects(visit: Visitor) -> None:
    visit.ids["deleted_id"] = visit("DELETE API?confirm=true")["id"]
    visit("POST /api/v1/deleted-projects/{deleted_id}/restore")
    visit("POST PAGE/delete")
    visit("GET /deleted-projects/{deleted_id}/for-good")
    visit("POST /deleted-projects/{deleted_id}/restore")
    visit("POST PAGE/delete")
    visit("POST /deleted-projects/{deleted_id}/for-good")
    visit("POST /projects", data={"name": "q"})
    visit("POST /api/v1/projects", json={"name": "p"})
    visit.ids["deleted_id"] = visit("DELETE API")["id"]
    visit("DELETE /api/v1/deleted-projects/{deleted_id}?confirm=true")


# Those that take the model out of use come late.
STEPS = (look, label, tune, take_snapshots, lay_out, correct, change_stages, let_go, bring_files)
STEPS += (prepare_downloads, manage_people, sign_in, delete_images, delete_projects)
