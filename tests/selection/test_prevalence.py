import numpy as np
import pytest

from smm4h.selection.prevalence import class_shares


@pytest.mark.parametrize(
    ("confusion", "truth"),
    [([[550, 25], [25, 100]], [0.95, 0.05]), ([[300, 20, 10], [30, 150, 20], [5, 25, 140]], [0.1, 0.2, 0.7])],
)
def test_known_error_rates_are_undone(confusion, truth):
    rates = np.array(confusion) / np.sum(confusion, axis=1, keepdims=True)
    shares = class_shares(np.array(truth) @ rates * 1e6, confusion)
    assert [share.raw for share in shares] == pytest.approx(np.array(truth) @ rates)
    assert [share.corrected for share in shares] == pytest.approx(truth, abs=1e-3)
    assert all(share.low < share.corrected < share.high < share.low + 0.15 for share in shares)


def test_the_interval_usually_holds_the_true_share():
    random = np.random.default_rng(0)
    rates, held = np.array([[0.96, 0.04], [0.2, 0.8]]), 0
    for _ in range(30):
        counts = random.multinomial([4600, 400], rates).sum(0)
        share = class_shares(counts, random.multinomial([570, 130], rates))[1]
        held += share.low <= 0.08 <= share.high
    assert held >= 27


@pytest.mark.parametrize(
    ("counts", "confusion"),
    [
        ([700, 300], [[400, 100], [80, 20]]),
        ([800, 200], [[400, 100], [79, 21]]),
        ([10**6, 0], [[570, 0], [130, 0]]),
        ([0, 0], [[570, 20], [20, 110]]),
    ],
)
def test_a_model_or_file_that_tells_nothing_gives_an_interval_that_says_nothing(counts, confusion):
    share = class_shares(counts, confusion)[1]
    assert share.high - share.low > 0.95


def test_only_the_classes_that_cannot_be_told_apart_are_in_doubt():
    clear, *confused = class_shares([4000, 3000, 3000], [[300, 0, 0], [0, 100, 100], [0, 100, 100]])
    assert clear.high - clear.low < 0.05
    assert all(share.high - share.low > 0.5 and share.corrected == pytest.approx(0.3, abs=0.01) for share in confused)


def test_fewer_positives_than_the_false_alarms_alone_would_give_keeps_the_raw_share_in_the_interval():
    share = class_shares([99_500, 500], [[540, 30], [20, 110]])[1]
    assert share.corrected == share.low == 0
    assert share.high >= share.raw


def test_a_class_with_no_held_out_rows_is_left_uncorrected_and_in_doubt():
    share = class_shares([600, 300, 100], [[100, 0, 0], [0, 100, 0], [0, 0, 0]])[2]
    assert share.corrected == pytest.approx(0.1)
    assert share.high - share.low > 0.3
