"""Lay a power-set problem out as the tables that the compiled branch and bound reads."""

from typing import get_args

import numpy as np

from smm4h.base.settings import Metric
from smm4h.selection.branch_and_bound import Block, Path, Rivals, Truth, branch_and_bound
from smm4h.selection.subsets import ROUNDING, Dispute, subset_sums

BLOCK_MODELS = 10
TABLE_CELLS = 2**23
CACHE_LINE = 64


def improve(dispute: Dispute, start: np.ndarray, budget: int) -> tuple[np.ndarray, bool]:
    """Search from a good subset for the best. Return it as a mask, and whether the search ended within `budget`."""
    task, rivals = dispute.task, _rivals(dispute)
    truth = Truth(
        probabilities=dispute.probabilities,
        labels=dispute.labels,
        settled=np.array([dispute.settled.sum(1), dispute.settled.sum(0)], dtype=float) - dispute.settled.diagonal(),
        support=dispute.settled.sum(1, dtype=float) + np.bincount(dispute.labels, minlength=task.size),
        kind=get_args(Metric).index(task.metric),
        positive=int(task.positive),
    )
    levels, count = len(rivals.margins) + 1, len(rivals.row)
    path = Path(
        live=np.tile(np.arange(count, dtype=np.uint32), (levels, 1)),
        sums=np.tile(rivals.head_start, (levels, 1)),
        length=np.full(levels, count),
        errors=np.tile(truth.settled, (levels, 1, 1)),
        members=np.zeros(len(start), dtype=bool),
    )
    best = start.copy()
    return best, branch_and_bound(truth, rivals, path, _block(dispute, rivals.table.shape[1]), best, budget)


def _rivals(dispute: Dispute) -> Rivals:
    """List each wrong class that some model puts level with or above a row's true class."""
    rows = np.arange(len(dispute.labels))
    margins = dispute.probabilities - dispute.probabilities[:, dispute.labels, rows][:, None]
    lead = margins.max(0)
    lead[dispute.labels, rows] = -1
    column, row = np.nonzero(lead >= -ROUNDING)
    # Rows that risk the same mistake come together, and are then counted together.
    grouped = np.lexsort((row, lead.argmax(0)[row], dispute.labels[row]))
    column, row = column[grouped], row[grouped]
    margins = margins[:, column, row]

    # Deciding the loudest models first settles rows soonest.
    order = np.argsort(-np.abs(margins).sum(1), kind="stable")
    margins = np.ascontiguousarray(margins[order])
    in_block = max(1, min(BLOCK_MODELS, len(order) // 2 + 1, (TABLE_CELLS // (len(row) + 1)).bit_length() - 1))
    branched = len(order) - in_block
    still_to_come = np.array([np.maximum(sign * margins[::-1], 0).cumsum(0)[::-1] for sign in (1, -1)])

    # One unit is fine enough that a block's sums span an int8, and coarse enough that any sum fits an int16.
    unit = np.full(len(rows), 1e-6)
    np.maximum.at(unit, row, np.maximum(still_to_come[:, branched] / 126, still_to_come[:, 0] / 30_000).max(0))
    # Hard votes add up without rounding and often tie. Their ties are certain, and go to the lower class.
    votes = not (dispute.probabilities * 256 % 1).any()
    per_unit = 2 ** np.floor(-np.log2(unit[row])) if votes else 1 / unit[row]
    fine = subset_sums(margins[branched:] * per_unit)
    table = _aligned((len(row), 2**in_block), np.int8)
    table[:] = np.floor(fine).T
    return Rivals(
        row=row.astype(np.uint32),
        label=dispute.labels[row].astype(np.uint32),
        column=column.astype(np.uint32),
        order=order,
        margins=margins[:branched] * per_unit,
        head_start=np.where(votes & (column < dispute.labels[row]), 0.0, -ROUNDING) * per_unit,
        rise=still_to_come[0, 1 : branched + 1] * per_unit + 3 * ROUNDING * per_unit,
        fall=still_to_come[1, 1 : branched + 1] * per_unit,
        fine=fine,
        table=table,
    )


def _block(dispute: Dispute, lanes: int) -> Block:
    classes, rows = dispute.probabilities.shape[1:]
    return Block(
        sizes=np.array([lane.bit_count() for lane in range(lanes)], dtype=float),
        errors=_aligned((2, classes, lanes), np.int16 if rows < 2**15 else np.int32),
        merits=_aligned((lanes,), np.float64),
        seen=_aligned((lanes,), np.float64),
        tally=_aligned((lanes,), np.uint8),
        top=_aligned((lanes,), np.int16),
        second=_aligned((lanes,), np.int16),
        sums=np.zeros((classes, rows)),
        exact=np.zeros((2, classes)),
    )


def _aligned(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """Return zeros that start on a cache line, so that no vector load or store straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + CACHE_LINE, dtype=np.uint8)
    return memory[-memory.ctypes.data % CACHE_LINE :][:size].view(dtype).reshape(shape)
