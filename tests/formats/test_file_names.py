import re
from pathlib import PureWindowsPath

from hypothesis import example, given
from hypothesis import strategies as st

from celltally.formats.file_names import folder_lineage, portable, stage_folder

PARTS = st.sampled_from([*'./\\:*?"<>|%»~$ aé🙂', "%41", "con", "NUL", "lpt1", "thumbs"])
NAMES = st.lists(PARTS, min_size=1, max_size=5).map("".join).map(str.strip).filter(bool)


def is_safe(name):
    device = re.match(r"(?i)(con|nul|lpt1) *(\.|$)", name)
    plain = PureWindowsPath(name).name == name and not re.search(r'[:*?"<>|]|[. ]$', name)
    return plain and not device and len(name.encode()) < 250


@given(st.lists(NAMES, min_size=1, max_size=3))
@example([".."])
@example(["con.x", "nul"])
def test_a_stages_folder_is_safe_and_gives_its_names_back(lineage):
    folder = stage_folder(lineage)
    assert is_safe(folder)
    assert not folder.startswith(".")
    assert folder_lineage(folder) == lineage


@given(NAMES.map(lambda name: name.replace("/", "")).filter(bool))
@example("con")
@example("細" * 100)
def test_any_name_becomes_portable(name):
    assert is_safe(portable(name))


def test_long_names_stay_apart_and_a_persons_percent_sign_stays():
    assert stage_folder(["細" * 99 + "a"]) != stage_folder(["細" * 99 + "b"])
    assert folder_lineage("50%dead") == ["50%dead"]
