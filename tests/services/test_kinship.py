import numpy as np
import pytest
from sqlalchemy import update

from celltally.db.tables import Image
from celltally.services import images
from celltally.services.kinship import held_out_together
from tests.trials.generated import generate


def groups_of(lab, names, stages, cells=1):
    generate(lab, len(names), cells)
    with lab.site.database.write() as session:
        catalogue = images.catalogue(session, lab.project)
        for id_, name in zip(catalogue.images.tolist(), names, strict=True):
            session.execute(update(Image).filter_by(id=id_).values(name=name))
        entries = np.arange(len(names))
        return held_out_together(
            session, lab.project, catalogue, entries, np.array(stages)
        ).tolist()


NAMES = [
    "a/s1-001.png",
    "b/s1-002.png",
    "a/s2_cell7.tif",
    "b/s2_Cell 8.tif",
    "a/s3 1.png",
    "b/7.png",
]


@pytest.mark.parametrize(("cells", "groups"), [(1, [0, 0, 2, 2, 4, 5]), (2, [0, 1, 2, 3, 4, 5])])
def test_crops_of_one_picture_are_held_out_together_but_fields_are_not(empty_lab, cells, groups):
    assert groups_of(empty_lab, NAMES, [1, 2] * 3, cells) == groups


def test_crops_that_are_named_after_their_stage_stay_apart(empty_lab):
    names = [f"{stage}_{number}.png" for stage in ("G1", "G2", "S") for number in range(3)]
    assert groups_of(empty_lab, names, np.repeat([1, 2, 3], 3)) == list(range(9))
