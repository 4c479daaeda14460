from celltally.formats.plates.conditions import Condition
from celltally.formats.plates.plate_sheets import Key
from celltally.services import layout

A, B, C = (Key(well=well) for well in ("A01", "A02", "A03"))
DRUG, OTHER = Condition("drug", 0.1, "µM", extra={"line": "HeLa"}), Condition("other")


def test_a_layout_comes_back_as_it_was_saved_and_in_its_order(empty_lab):
    for wanted in (
        {A: DRUG, B: DRUG},
        {A: DRUG, B: OTHER, C: DRUG},
        {A: OTHER, C: DRUG},
        {C: DRUG, A: OTHER},
        {C: DRUG},
        {},
    ):
        with empty_lab.site.database.write() as session:
            layout.save(session, empty_lab.project, wanted)
            assert [*layout.entries(session, empty_lab.project).items()] == [*wanted.items()]
