import json

from celltally.imaging.segmentation.sets import assign_sets


def seen(size, frame=(512, 512), ground="dark", larger=None):
    return {
        "frame": list(frame),
        "size": size,
        "larger": larger,
        "ground": ground if size else None,
    }


def sets_of(*surveys, known=()):
    return assign_sets(surveys, [None] * len(surveys), known)[0]


def test_a_treatment_that_swells_the_nuclei_stays_with_its_control():
    assert sets_of(seen(20), seen(21), seen(34), seen(None)) == [0, 0, 0, 0]


def test_a_later_import_joins_the_set_that_it_resembles():
    _, known = assign_sets([seen(20), seen(70)], [None, None], [])
    known = json.loads(json.dumps(known))
    assert assign_sets([seen(60), seen(30)], [None, None], known) == ([1, 0], [])


def test_microscopes_are_parted():
    surveys = [seen(12), seen(45), seen(20, (1040, 1388)), seen(12, ground="bright")]
    assert len(set(sets_of(*surveys))) == 4


def test_a_field_whose_specks_stand_out_stays_with_its_siblings():
    assert sets_of(seen(40), seen(42), seen(8, larger=45), seen(8, (256, 256))) == [0, 0, 0, 1]


def test_cut_outs_of_any_size_stay_together():
    assert sets_of(seen(20, (300, 410)), seen(22, (512, 280))) == [0, 0]


def test_a_plate_is_never_parted():
    assert assign_sets([seen(10), seen(60), seen(None)], [""] * 3, [])[0] == [0, 0, 0]


def test_empty_fields_do_not_bind_later_ones():
    _, known = assign_sets([seen(None)], [None], [])
    assert sets_of(seen(20), seen(None), known=known) == [1, 1]
