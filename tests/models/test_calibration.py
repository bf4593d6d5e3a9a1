import pytest

from sluicegate.core import BLOCK_SCORE, FLAG_SCORE, ModelError
from sluicegate.models.calibration import SETTLED_SCORE, Calibration, Scale

SCALE = Scale(escalation=-1, flag=1, block=4)


def test_the_levels_sit_at_the_default_thresholds():
    assert (SCALE.score(1), SCALE.score(4)) == pytest.approx((FLAG_SCORE, BLOCK_SCORE))


def test_scores_rise_with_the_logit_and_can_be_undone():
    logits = [-20, -3, 0.99, 1, 2.5, 4, 9, 20]
    scores = [SCALE.score(logit) for logit in logits]
    assert scores == sorted(set(scores))
    assert 0 < scores[0] < scores[-1] < 1
    assert [SCALE.fused(score) for score in scores] == pytest.approx(logits)


def test_the_fast_stage_alone_never_flags():
    assert SCALE.settled(-9) < SCALE.settled(100) == SETTLED_SCORE


def test_a_file_of_another_version_is_refused(tmp_path):
    calibration = Calibration(SCALE, SCALE, SCALE, SCALE)
    calibration.save(tmp_path)
    assert Calibration.load(tmp_path) == calibration

    file = tmp_path / "calibration.json"
    file.write_text(file.read_text().replace('"version": 1', '"version": 2'))
    with pytest.raises(ModelError, match="version"):
        Calibration.load(tmp_path)


def test_length_raises_the_flag_level_and_never_the_block_level():
    short, long, huge = (SCALE.for_length(characters) for characters in (500, 2000, 10**8))
    assert SCALE.flag == short.flag < long.flag < huge.flag < huge.block == SCALE.block
