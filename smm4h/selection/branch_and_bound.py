"""The exact power-set search, compiled by Numba.

A rival is a wrong class that might win a row. The search branches on all but the last few models, and counts a mistake
once no choice of the remaining models could avoid it. F1 only falls as mistakes are added, so each count is a bound.
At a leaf, all subsets of the last models (a block, one subset to a lane) are bounded together in 8-bit vector
arithmetic that rounds in the subset's favour. The few that might still be best are bounded again at full precision,
and those left are scored as brute force would score them.

Arrays of errors hold false negatives by class at index 0, and false positives at index 1. The code is plain loops over
buffers made by the caller, because array expressions take several times as long to compile.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from smm4h.selection.subsets import MEMBER_COST

BINARY, MACRO, MICRO = range(3)
TIE = MEMBER_COST / 2
# In a row's units: more than rounding and head starts can put between two rivals that are level.
CLEAR_LEAD = 0.01
compiled = njit(cache=True, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)


class Truth(NamedTuple):
    """What it takes to score a subset exactly."""

    probabilities: np.ndarray  # (models, classes, disputed rows)
    labels: np.ndarray
    settled: np.ndarray  # errors on the other rows
    support: np.ndarray
    kind: int
    positive: int


class Rivals(NamedTuple):
    """Rivals, grouped by row. Margins are over the true class, in the row's own unit: from 0 up, the row is wrong."""

    row: np.ndarray
    label: np.ndarray
    column: np.ndarray
    order: np.ndarray  # the models: one for each depth, then the block's
    margins: np.ndarray  # (depth, rival)
    head_start: np.ndarray  # below zero by more than rounding error, unless a tie is certain to go to the rival
    rise: np.ndarray  # (depth, rival): the most that the later models can add
    fall: np.ndarray  # and the most that they can take away
    fine: np.ndarray  # (lane, rival): the block's summed margins
    table: np.ndarray  # (rival, lane): the same, rounded down to a byte


class Path(NamedTuple):
    """For each depth down to the current node: the undecided rivals, their summed margins, and the certain errors."""

    live: np.ndarray
    sums: np.ndarray
    length: np.ndarray
    errors: np.ndarray
    members: np.ndarray


class Block(NamedTuple):
    """Working space: a value for each lane, and the sums and errors of the subset being scored exactly."""

    sizes: np.ndarray
    errors: np.ndarray
    merits: np.ndarray
    seen: np.ndarray
    tally: np.ndarray
    top: np.ndarray
    second: np.ndarray
    sums: np.ndarray
    exact: np.ndarray


@njit(cache=True, error_model="numpy")
def branch_and_bound(truth: Truth, rivals: Rivals, path: Path, block: Block, best: np.ndarray, budget: int) -> bool:
    """Overwrite the mask `best` with the best subset. Return False if `budget` ran out first."""
    members, order, leaf = path.members, rivals.order, len(rivals.margins)
    merit = _exact_merit(truth, block, best)
    depth = size = np.int64(0)
    while budget > 0:
        budget -= path.length[depth] // 8 + 2 * len(truth.support)
        _descend(rivals, path, depth)
        if _merit(truth, path.errors[depth + 1], size) > merit - TIE:
            if depth + 1 < leaf:
                depth += 1
                continue
            budget -= _count_errors(rivals, path, block)
            merit, steps = _search_block(truth, rivals, path, block, size, best, merit)
            budget -= steps
        while members[order[depth]]:
            members[order[depth]] = False
            depth, size = depth - 1, size - 1
            if depth < 0:
                return True
        members[order[depth]] = True
        size += 1
    return False


@compiled
def _descend(rivals: Rivals, path: Path, depth: int) -> None:
    """Fill in the next depth: add this depth's model if it is a member, and retire the rivals that are decided."""
    live, sums, errors = path.live[depth], path.sums[depth], path.errors[depth + 1]
    next_live, next_sums = path.live[depth + 1], path.sums[depth + 1]
    margins, rise, fall = rivals.margins[depth], rivals.rise[depth], rivals.fall[depth]
    for side in range(2):
        for column in range(errors.shape[1]):
            errors[side, column] = path.errors[depth, side, column]
    weight, length, kept = path.members[rivals.order[depth]] * 1.0, path.length[depth], np.uint64(0)
    for index in range(length):
        rival = live[index]
        total, row = sums[index] + weight * margins[rival], rivals.row[rival]
        if (
            total >= fall[rival]
            and (kept == 0 or rivals.row[next_live[kept - np.uint64(1)]] != row)
            and (index + 1 == length or rivals.row[live[index + 1]] != row)
        ):
            errors[0, rivals.label[rival]] += 1
            errors[1, rivals.column[rival]] += 1
        else:
            next_live[kept], next_sums[kept] = rival, total
            kept += np.uint64(total + rise[rival] >= 0)
    path.length[depth + 1] = kept


@compiled
def _count_errors(rivals: Rivals, path: Path, block: Block) -> int:
    """Count each lane's certain errors on the rows still undecided at a leaf, and return the steps taken."""
    live, sums, length, row = path.live[-1], path.sums[-1], path.length[-1], rivals.row
    start = steps = np.int64(0)
    while start < length:
        first, end = live[start], start + 1
        while end < length and row[live[end]] == row[first]:
            end += 1
        if end > start + 1:
            _count_crowded_row(rivals, live, sums, start, end, block)
            steps += 8 * (end - start)
        else:
            # A run of rows that each have this one rival, short enough to count in a byte.
            while (
                end < min(length, start + 252)
                and rivals.label[live[end]] == rivals.label[first]
                and rivals.column[live[end]] == rivals.column[first]
                and (end + 1 == length or row[live[end + 1]] != row[live[end]])
            ):
                end += 1
            _count_run(rivals, live, sums, start, end, block)
            steps += 12 + end - start
        start = end
    return int(steps)


@compiled
def _count_run(rivals: Rivals, live: np.ndarray, sums: np.ndarray, start: int, end: int, block: Block) -> None:
    """Count one kind of mistake over several rows. This loop is where the time goes, so it takes four at once."""
    table, tally, errors = rivals.table, block.tally, block.errors
    for index in range(start, end, 4):
        a, a_limit = _lane_limit(live, sums, index, end)
        b, b_limit = _lane_limit(live, sums, index + 1, end)
        c, c_limit = _lane_limit(live, sums, index + 2, end)
        d, d_limit = _lane_limit(live, sums, index + 3, end)
        for lane in range(len(tally)):
            wrong = np.uint8(table[a, lane] > a_limit) + np.uint8(table[b, lane] > b_limit)
            tally[lane] += wrong + np.uint8(table[c, lane] > c_limit) + np.uint8(table[d, lane] > d_limit)
    label, column = rivals.label[live[start]], rivals.column[live[start]]
    for lane in range(len(tally)):
        errors[0, label, lane] += tally[lane]
        errors[1, column, lane] += tally[lane]
        tally[lane] = 0


@compiled
def _lane_limit(live: np.ndarray, sums: np.ndarray, index: int, end: int) -> tuple[np.uint32, np.int8]:
    """Return a rival, and the table value above which it wins. Past the end of the run, no value is enough."""
    if index >= end:
        return live[0], np.int8(127)
    return live[index], np.int8(max(-128.0, min(127.0, -1 - np.floor(sums[index]))))


@compiled
def _count_crowded_row(rivals: Rivals, live: np.ndarray, sums: np.ndarray, start: int, end: int, block: Block) -> None:
    """Count a row with several rivals. A false positive is certain only when its lead outweighs the rounding."""
    table, top, second, errors = rivals.table, block.top, block.second, block.errors
    for lane in range(len(top)):
        top[lane] = second[lane] = -3
    for index in range(start, end):
        rival, offset = live[index], np.int16(np.floor(sums[index]))
        for lane in range(len(top)):
            margin = np.int16(table[rival, lane] + offset)
            second[lane] = max(second[lane], min(top[lane], margin))
            top[lane] = max(top[lane], margin)
    for index in range(start, end):
        rival, offset = live[index], np.int16(np.floor(sums[index]) - 2)
        column = rivals.column[rival]
        for lane in range(len(top)):
            errors[1, column, lane] += np.int16(table[rival, lane] + offset) > second[lane]
    label = rivals.label[live[start]]
    for lane in range(len(top)):
        errors[0, label, lane] += top[lane] >= 0


@compiled
def _search_block(
    truth: Truth, rivals: Rivals, path: Path, block: Block, size: int, best: np.ndarray, merit: float
) -> tuple[float, int]:
    """Score exactly the lanes whose bound allows them to win. Return the best merit and the steps taken."""
    members, order, merits, leaf = path.members, rivals.order, block.merits, len(rivals.margins)
    _lane_merits(truth, block, path.errors[leaf], size)
    steps, hopeful = 32 * len(truth.support), 0
    for lane in range(len(merits)):
        hopeful += merits[lane] > merit - TIE
    for lane in range(len(merits) if hopeful else 0):
        if merits[lane] <= merit - TIE or lane + size == 0:
            continue
        steps += 4 + path.length[leaf] // 4
        _count_lane(rivals, path, lane, block.exact)
        bound = _merit(truth, block.exact, size + np.int64(block.sizes[lane]))
        if bound <= merit - TIE:
            continue
        for place in range(leaf, len(order)):
            members[order[place]] = (lane >> (place - leaf)) & 1
        differs = 0
        while differs < len(best) - 1 and members[differs] == best[differs]:
            differs += 1
        needed = merit - TIE if members[differs] else merit + TIE
        if bound > needed:
            found = _exact_merit(truth, block, members)
            steps += 16 + block.sums.size * len(members) // 64
            if found > needed:
                merit = found
                for model in range(len(best)):
                    best[model] = members[model]
    return merit, steps


@compiled
def _count_lane(rivals: Rivals, path: Path, lane: int, errors: np.ndarray) -> None:
    """Count one lane's certain errors at full precision, which leaves only ties in doubt."""
    live, sums, length = path.live[-1], path.sums[-1], path.length[-1]
    for column in range(errors.shape[1]):
        errors[0, column], errors[1, column] = path.errors[-1, 0, column], path.errors[-1, 1, column]
    top, second, leader = -1.0, -1.0, np.uint32(0)
    for index in range(length):
        rival = live[index]
        margin = sums[index] + rivals.fine[lane, rival]
        leader = rival if margin > top else leader
        top, second = max(top, margin), max(second, min(top, margin))
        if index + 1 == length or rivals.row[live[index + 1]] != rivals.row[rival]:
            if top >= 0:
                errors[0, rivals.label[leader]] += 1
                errors[1, rivals.column[leader]] += top > second + CLEAR_LEAD
            top = second = -1.0


@compiled
def _exact_merit(truth: Truth, block: Block, members: np.ndarray) -> float:
    """Add the members' probabilities in index order, as brute force does, so that ties fall the same way."""
    sums, errors, size = block.sums, block.exact, np.int64(0)
    classes, rows = sums.shape
    for column in range(classes):
        errors[0, column], errors[1, column] = truth.settled[0, column], truth.settled[1, column]
        for row in range(rows):
            sums[column, row] = 0.0
    for model in range(len(members)):
        size += members[model]
        for column in range(classes if members[model] else 0):
            for row in range(rows):
                sums[column, row] += truth.probabilities[model, column, row]
    for row in range(rows):
        predicted = 0
        for column in range(1, classes):
            predicted = column if sums[column, row] > sums[predicted, row] else predicted
        errors[0, truth.labels[row]] += predicted != truth.labels[row]
        errors[1, predicted] += predicted != truth.labels[row]
    return _merit(truth, errors, size)


@compiled
def _class_share(kind: int, support: float, missed: float, false: float) -> tuple[float, float]:
    """Return what one class adds to F1's numerator and denominator."""
    if kind == MICRO:
        return support - missed, support
    total = 2 * support - missed + false
    return 2 * (support - missed) / max(total, 1.0), min(total, 1.0)


@compiled
def _merit(truth: Truth, errors: np.ndarray, size: int) -> float:
    """Return the merit of a subset with these errors."""
    above = below = 0.0
    for column in range(len(truth.support)):
        if truth.kind != BINARY or column == truth.positive:
            share = _class_share(truth.kind, truth.support[column], errors[0, column], errors[1, column])
            above, below = above + share[0], below + share[1]
    return above / max(below, 1.0) - MEMBER_COST * size


@compiled
def _lane_merits(truth: Truth, block: Block, errors: np.ndarray, size: int) -> None:
    """Do what `_merit` does for every lane, adding the lane's own errors and clearing them for the next block."""
    above, below, own = block.merits, block.seen, block.errors
    for lane in range(len(above)):
        above[lane] = below[lane] = 0.0
    for column in range(len(truth.support)):
        support, missed, false = truth.support[column], errors[0, column], errors[1, column]
        for lane in range(len(above) if truth.kind != BINARY or column == truth.positive else 0):
            share = _class_share(truth.kind, support, missed + own[0, column, lane], false + own[1, column, lane])
            above[lane] += share[0]
            below[lane] += share[1]
        for lane in range(len(above)):
            own[0, column, lane] = own[1, column, lane] = 0
    for lane in range(len(above)):
        above[lane] = above[lane] / max(below[lane], 1.0) - MEMBER_COST * (size + block.sizes[lane])
