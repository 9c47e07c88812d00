import numpy as np
import pytest

from smm4h.selection.screening import can_judge, least_confidence
from tests.easy import task_of

TASK = task_of(2)


def both(chances):
    return np.column_stack([1 - chances, chances])


def answers(count, share, seed):
    """A teacher's and a weaker screen's probabilities, which are both true."""
    random = np.random.default_rng(seed)
    truth, prior = random.random(count) < share, np.log(share / (1 - share))
    evidence = [random.normal((truth - 0.5) * strength, np.sqrt(strength)) for strength in (8, 8)]
    return (both(1 / (1 + np.exp(-prior - each))) for each in (sum(evidence), evidence[0]))


@pytest.mark.parametrize("share", [0.01, 0.2])
def test_a_screen_answers_most_posts_and_keeps_the_recall_of_a_rare_class(share):
    kept, answered = [], []
    for seed in range(20):
        teacher, screen = answers(8000, share, seed)
        line = least_confidence(screen, teacher, teacher, np.ones(8000, bool), TASK)
        teacher, screen = answers(50_000, share, 100 + seed)
        sure = screen.max(1) >= line
        kept.append(np.where(sure, screen.argmax(1), 1)[teacher.argmax(1) == 1].mean())
        answered.append(sure.mean())
    assert np.mean(kept) > 0.98
    assert np.mean(answered) > 0.5


def test_a_change_costs_by_how_sure_the_teacher_was_and_only_if_the_post_gets_there():
    sure, reached = np.linspace(0.5, 1, 1001), np.ones(1001, bool)

    def line(belief):
        teacher = np.ones(1001)
        teacher[100:1000:100] = belief
        return least_confidence(both(sure), both(teacher), both(teacher), reached, TASK)

    assert (line(1), line(0.45), line(0)) == (0.5, 0.5, sure[500])
    reached[900] = False
    assert line(0) == sure[400]


def test_a_screen_pays_only_for_mistakes_beyond_those_of_the_model_after_it():
    sure, teacher = np.linspace(0.5, 1, 1001), np.ones(1001)
    teacher[100:1000:100] = 0

    def line(slower):
        return least_confidence(both(sure), both(slower), both(teacher), np.ones(1001, bool), TASK)

    shares_two, makes_another = teacher.copy(), teacher.copy()
    shares_two[[800, 900]], makes_another[950] = 1, 0
    assert (line(teacher), line(shares_two), line(makes_another)) == (sure[500], sure[300], sure[400])


@pytest.mark.parametrize(("rare", "enough"), [(0, False), (39, False), (40, True)])
def test_a_screen_is_judged_only_with_enough_posts_of_the_rare_class(rare, enough):
    assert can_judge(both((np.arange(4000) < rare).astype(float)), TASK) == enough
