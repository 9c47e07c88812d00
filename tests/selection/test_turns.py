from dataclasses import replace

import numpy as np
import pytest

from smm4h.base.task import MultiLabelTask
from smm4h.selection.decision import Decision
from smm4h.selection.turns import ask_in_turn, held_out_in_turn, with_least_doubt
from tests.easy import task_of

TASKS = [task_of(2), task_of(4, "macro"), MultiLabelTask(("a", "b"), "macro")]


def ensemble(task, noise, rows=3000):
    random = np.random.default_rng(0)
    each = task.probabilities(random.normal(0, 6, (rows, task.size)) + random.normal(0, noise, (4, rows, task.size)))
    return Decision(task, (0.2, 0.4, 0.1, 0.3), 0.9, (0.0,) * task.size, tuple(np.arange(task.size) / 2)), each


@pytest.mark.parametrize("task", TASKS)
def test_with_endless_doubt_the_answers_are_those_of_the_whole_ensemble(task):
    decision, each = ensemble(task, 2)
    np.testing.assert_allclose(held_out_in_turn(replace(decision, doubt=1e9), each, 3), decision.probabilities(each))


@pytest.mark.parametrize("task", TASKS)
def test_members_that_mostly_agree_are_asked_little_heaviest_first(task):
    (decision, each), asked = ensemble(task, 0.7), {}

    def ask(member, rows):
        asked[member] = len(rows)
        return each[member, rows]

    labels = decision.classes(ask_in_turn(with_least_doubt(decision, each, 1), ask, 3000))
    assert list(asked) == [1, 3, 0, 2]
    assert sum(asked.values()) < 2 * 3000
    assert task.f1(labels, decision.predict(each)) >= 0.995


def test_every_candidate_is_asked_before_any_ones_second_fold():
    (decision, each), asked = ensemble(TASKS[0], 1, 5), []
    folded = replace(decision, weights=(0.2, 0.2, 0.3, 0.3), doubt=1e9)
    ask_in_turn(folded, lambda member, rows: asked.append(member) or each[member, rows], 5)
    assert asked == [2, 0, 3, 1]


def test_members_that_disagree_are_all_asked():
    assert with_least_doubt(*ensemble(TASKS[0], 20), 1).doubt is None


def test_a_posts_answer_does_not_depend_on_the_others():
    decision, each = ensemble(TASKS[0], 1, 50)
    decision = replace(decision, doubt=3)
    alone = [held_out_in_turn(decision, each[:, [row]], 1)[0] for row in range(50)]
    np.testing.assert_array_equal(held_out_in_turn(decision, each, 1), alone)
