from tests.trials.kills import TARGETS, trial


def test_a_kill_in_each_phase_loses_and_changes_nothing(tmp_path):
    work, desk = trial(tmp_path, kills=len(TARGETS), seed=13)
    assert {victim for _, victim in desk.kills} == {"server", "worker"}
    assert len(work.confirmed) > 30
    assert {cell["source"] for cell in work.exports[-1]} > {"human"}
