import pytest

from celltally.formats.plates.backgrounds import with_backgrounds
from celltally.formats.plates.conditions import Condition
from celltally.formats.plates.plate_sheets import Key


def layout(heading, values, replicates="1111"):
    drugs = ("DMSO", "Noc") * (len(values) // 2)
    return {
        Key(well=f"B0{n}"): Condition(drug, replicate=replicate, extra={heading: value})
        for n, (drug, value, replicate) in enumerate(zip(drugs, values, replicates, strict=True))
    }


@pytest.mark.parametrize(
    ("heading", "replicates"), [("Cell line", "1111"), ("Cell line", "1122"), ("Host", "1111")]
)
def test_a_background_parts_a_treatment_once(heading, replicates):
    parted = with_backgrounds(layout(heading, ["HeLa", "hela", "U2OS", "U2OS"], replicates))
    names = ["DMSO [HeLa]", "Noc [HeLa]", "DMSO [U2OS]", "Noc [U2OS]"]
    assert [each.name for each in with_backgrounds(parted).values()] == names


@pytest.mark.parametrize(
    "given",
    [
        layout("Cell line", ["HeLa"] * 4),
        layout("Operator", ["AB", "AB", "CD", "CD"], "1122"),
        layout("Operator", ["AB", "AB", "CD", "CD"]),
        layout("QC notes", ["edge", "edge", "ok", "ok"]),
        layout("Stock unit", ["mM", "mM", "µM", "µM"]),
        layout("Look", ["bubble"] * 2 + ["fine"] * 10, "1" * 12),
        layout("Note", ["bubble", "bubble", "", ""]),
        layout("Tube", ["a1", "a2", "a3", "a4"]),
        layout("Copy", ["1", "1", "2", "2"]),
    ],
)
def test_other_columns_part_nothing(given):
    assert with_backgrounds(given) == given
