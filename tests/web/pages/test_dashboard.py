import re
from html import unescape

import pytest
from sqlalchemy import select, update

from celltally.db.tables import Image, Sample
from celltally.formats.wells import PLATES, well_at
from celltally.services.counts import CountRow
from celltally.services.well_counts import Well
from celltally.web.pages.heatmap import heatmap
from tests.lab import API, fields

COUNTS = "/projects/p/counts"
CONTROL, TREATED = fields()[0].well, fields()[-1].well


def lay_out(lab, **wells):
    with lab.site.database.write() as session:
        for well, values in wells.items():
            session.execute(update(Sample).filter_by(well=well).values(**values))


def give_treatments(lab, role="negative"):
    lay_out(lab, **{CONTROL: {"treatment": "DMSO", "role": role}, TREATED: {"treatment": "<b>&x"}})


def test_the_real_plate_is_a_good_assay_and_gives_the_ec50(empty_lab, real_data):
    plate = real_data / "data" / "translocation-plate"
    tables = {"labels": plate / "labels.csv", "plate_map": plate / "platemap.csv"}
    empty_lab.import_(plate / "images", nucleus_channel="2", **tables)
    found = next(s for s in empty_lab.get("/findings")["stages"] if s["stage"] == "positive")
    assays = {a["positive"]: (a["positive_wells"], a["z_prime"] > 0.5) for a in found["assays"]}
    assert assays == {"Wortmannin 150 nM": (4, True), "LY294002 80 µM": (4, True)}
    (curve,) = found["curves"]
    assert (curve["unit"], 2 < curve["fit"]["ec50"] < 10) == ("µM", True)
    html = empty_lab.client.get(COUNTS).text
    assert f"EC50 {curve['fit']['ec50']:.3g} µM" in html
    assert all(f">{assay['z_prime']:.2f}<" in html for assay in found["assays"])


def test_the_page_says_what_is_lacking_until_one_replicate_gives_counts_and_no_test(lab):
    def says(text):
        return text in lab.get("/findings")["reason"] and text in lab.client.get(COUNTS).text

    give_treatments(lab, role=None)
    lab.label(lab.take(30))
    assert says("Some cells have no stage yet")
    lab.work()
    assert says("There is no control")
    give_treatments(lab)
    (compared,) = lab.get("/findings")["stages"][0]["comparisons"]
    control, treated = [row["fraction"] for row in lab.counts("treatment")[::4]]
    assert (compared["effect"], compared["p"]) == (pytest.approx(treated - control), None)
    html = lab.client.get(COUNTS).text
    assert compared["reason"] in html and 'id="one-replicate"' in html and "<b>" not in html
    lay_out(lab, **{well: {"treatment": None} for well in (CONTROL, TREATED)})
    assert says("No counted cell has a treatment")


def test_every_count_opens_just_its_own_cells(trained_lab):
    lab = trained_lab
    give_treatments(lab)
    lab.call("PATCH", "/settings", json={"count_border": False})
    with lab.site.database.write() as session:
        session.scalars(select(Image)).first().excluded = "blurred"
    for by in ("project", "treatment", "well", "image"):
        for row in lab.counts(by):
            found = lab.get("/cells", stage=row["stage"], limit=1000, **{by: row["group"]})
            assert [cell["stage"] for cell in found["cells"]] == [row["stage"]] * row["count"]
            assert found["total"] == row["count"]
    links = set(re.findall(r'href="([^"]*/cells\?[^"]*)"', lab.client.get(COUNTS).text))
    assert len(links) > 10 and all(lab.client.get(unescape(link)).is_success for link in links)
    assert lab.client.get(f"{API}/cells?well=Z99").status_code == 404


def test_pages_of_cells_follow_each_other(lab):
    every = [int(cell["cell"]) for cell in lab.cells()]
    pages = [lab.get("/cells", offset=n, limit=37)["cells"] for n in range(0, len(every) + 37, 37)]
    assert [cell["id"] for page in pages for cell in page] == every
    assert lab.get("/cells", offset=len(every) - 2)["total"] == len(every)


@pytest.mark.parametrize("tab", ["counts", "queue"])
def test_a_poll_computes_nothing_until_something_is_saved(lab, tab):
    poll = unescape(
        re.search(r'hx-get="([^"]*seen=[^"]*)"', lab.client.get(f"/projects/p/{tab}").text)[1]
    )
    assert lab.claim("train") is None  # a worker that finds nothing to do saves nothing
    assert lab.client.get(poll).status_code == 204
    assert lab.client_as("outsider").get(poll).status_code == 404
    lab.label(lab.cells()[:1])
    assert lab.client.get(poll).status_code == 200


def square(well, total=10, fraction=0.5, excluded=None, plate=""):
    row = CountRow(well, "a", 0, total, fraction, 0, 1, *[0] * 7, None, excluded, None)
    return Well(Sample(plate=plate, well=well), [row])


def test_wells_with_no_image_no_cells_or_an_exclusion_all_differ():
    wells = [
        square("B02"),
        square("B03", 0, None),
        square("B04", 10, 1, "dry"),
        square("G11", 5, None),
    ]
    drawn = heatmap([*wells, square("B05", plate="other")], None, 0)
    states = [each.state for each in drawn.rows["B"][:5]]
    assert states == ["unimaged", "counted", "cellless", "excluded", "unimaged"]
    assert (drawn.rows["G"][10].state, drawn.scale.ticks[-1]) == ("unstaged", 0.5)
    assert heatmap(wells, None, None).rows["G"][10].value == 5


@pytest.mark.parametrize("shape", PLATES)
def test_the_plate_is_the_smallest_that_holds_the_wells(shape):
    rows = list(heatmap([square(well_at(*shape))], None, 0).rows.values())
    assert (len(rows), len(rows[0]), rows[-1][-1].state) == (*shape, "counted")
