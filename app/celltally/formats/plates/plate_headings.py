"""What the heading of a plate map's column, or the corner of its grid, stands for."""

import re
from collections.abc import Sequence

from celltally.errors import InputError
from celltally.formats.plates.doses import known_unit
from celltally.formats.tables.table_files import heading_key

# Best first, as `heading_key` spells them.
_HEADINGS = {
    "well": "well wellposition wellid wellname wells destinationwell welllocation position",
    "row": "row wellrow platerow rows",
    "column": "column col wellcol wellcolumn platecolumn columns",
    "plate": "plate platename plateid platebarcode assayplatebarcode barcode platenumber plateno "
    "destinationplate",
    "place": "image imagename filename file folder foldername directory path",
    "treatment": "treatment treatmentname compound compoundname drug drugname pertiname "
    "perturbation condition inhibitor chemical substance agent reagent sirna shrna sgrna "
    "compoundid broadsample genotype gene genename sample samplename sampleid group content name",
    "dose": "dose concentration conc finalconcentration finalconc drugconcentration drugconc "
    "compoundconcentration compoundconc treatmentdose treatmentconcentration pertdose doses "
    "dosage mmolesperliter amount",
    "unit": "unit units doseunit doseunits concentrationunit concentrationunits concunit concunits",
    "role": "role controltype control welltype wellrole perttype sampletype controls type",
    "replicate": "biologicalreplicate biorep replicate rep replicates replicateid replicatenumber "
    "repeat experiment",
    "solvent": "solvent vehicle",
}
_RANKS = {
    key: (meaning, rank)
    for meaning, keys in _HEADINGS.items()
    for rank, key in enumerate(keys.split())
}
_TAIL = re.compile(r"(.*?)[\s_,]*(?:[(\[]([^()\[\]]+)[)\]]|[\s_](?:in )?([^\s_]+))")


def key_of(heading: str) -> str:
    """`Metadata_Dose`, `Dose (µM)` and `dose_uM` are all `dose`."""
    match = _TAIL.fullmatch(heading[:200])
    bare = match[1] if match and match[1] and known_unit(match[2] or match[3]) else heading
    return heading_key(bare).removeprefix("metadata")


def meaning_of(heading: str) -> str | None:
    return _RANKS.get(key_of(heading), (None, 0))[0]


def unit_in(heading: str) -> str:
    if key_of(heading) == "mmolesperliter":
        return "mM"
    match = _TAIL.fullmatch(heading[:200])
    return (match[2] or known_unit(match[3]) or "") if match else ""


def choose(headings: Sequence[str]) -> dict[str, str]:
    """The best heading for each meaning that has one."""
    chosen: dict[str, str] = {}
    for heading in sorted(filter(meaning_of, headings), key=lambda h: _RANKS[key_of(h)]):
        rival = chosen.setdefault(_RANKS[key_of(heading)][0], heading)
        if rival != heading and key_of(rival) == key_of(heading):
            raise InputError(f"“{rival}” and “{heading}” name the same thing. Keep one.")
    return chosen
