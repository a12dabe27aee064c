"""The depth-first search for all, closed and maximal itemsets.

There is one task for each frequent item, which finds the sets in which it is the rarest. A level of the stack lists
the items that can extend the current set. Each is tried in turn, with those before it as its own candidates and
those after it excluded, so every set is met once. A level keeps its baskets as rows while they are many and sparse,
and as bitsets from where that is cheaper.

An item that every basket of a set holds is a perfect extension. It never gets a branch: it joins a closed or maximal
set, and among all sets it is written as optional, so that one family stands for every choice of its optional items.

The search allocates nothing and can be resumed. It returns when it needs more room or has done a slice of work,
which leaves memory, limits and Ctrl-C to its caller.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64 as unsigned
from numpy.typing import NDArray

from assay.core.bits import intersect, signed
from assay.core.kernel import kernel
from assay.patterns.bitsets import commonest_first, is_within
from assay.patterns.families import HEADER, extent
from assay.patterns.paths import add, alphabetize, backtrack, write_family
from assay.patterns.projection import (
    END,
    Cells,
    Records,
    Words,
    bitset_shape,
    copy_rows,
    fill_bitsets,
    list_occurrences,
    tally,
)

ALL, CLOSED, MAXIMAL = range(3)
_SLICE = 20_000_000  # steps between returns; a step is about one word of a bitset
_CELL, _VISIT = 4, 8  # the steps that it takes to read a cell, and to turn to a row or a bitset


def _record(*fields: str) -> np.dtype[Any]:
    return np.dtype([(field, np.int64) for field in fields])


# A level's candidates run from `first` to `excluded`, and its excluded items on to `end`. `next` is the candidate to
# try. `words` is 0 while the baskets are rows, and `top` is where its cells or its bits end.
LEVEL = _record("first", "next", "excluded", "end", "words", "top")
# What is asked and how far the search has come. The last four are the sizes that the Stack's arrays must have.
STATE = _record(
    *("kind", "min_count", "max_size", "budget", "steps_per_cost", "last_task"),
    *("task", "depth", "length", "cost", "steps", "written", "first_longer"),
    *("entries", "cells", "bits", "families"),
)


class Shared(NamedTuple):
    """What the threads have in common."""

    cells: Cells
    tasks: Records  # an entry for each frequent item
    ranks: Cells  # each item's place in the alphabet
    costs: NDArray[np.int64]  # of each task, so far
    sizes: NDArray[np.int64]  # the cells of `families` that each finished task wrote, with those before it in the call


class Stack(NamedTuple):
    """One thread's memory."""

    state: Records
    levels: Records
    marks: Words  # one for each item, zero between steps
    seen: Cells
    path: NDArray[np.int64]  # the current set
    entries: Records
    cells: Cells
    bits: Words
    families: Cells


@kernel
def _excluded_holds(
    levels: Records, depth: int, entries: Records, bits: Words, own: int, count: int, enough: int, spare: int
) -> tuple[bool, int]:
    """Whether an excluded item is in `enough` of the `count` baskets of a bitset, and the steps taken."""
    words, steps = levels[depth].words, 0
    while levels[depth].words:
        for index in range(levels[depth].next, levels[depth].end):
            other = entries[unsigned(index)]
            if other.count < enough:
                continue
            steps += _VISIT + words
            if enough == count:
                if is_within(bits, own, other.start, words):
                    return True, steps
            elif intersect(bits, own, other.start, spare, words) >= enough:
                return True, steps
        depth -= 1
    return False, steps


@kernel
def search(shared: Shared, stack: Stack) -> None:
    """Works on the tasks from `state.task` up to `state.last_task`, and appends what it finds to `families`."""
    root, tasks, ranks, costs, sizes = shared
    states, levels, marks, seen, path, entries, cells, bits, families = stack
    state = states[0]
    kind, min_count, max_size = state.kind, state.min_count, state.max_size
    depth, length, written = state.depth, state.length, state.written
    optional = signed(kind == ALL)
    worked = spent = 0
    while worked < _SLICE and spent <= state.budget:
        level, child = levels[unsigned(depth)], levels[unsigned(depth + 1)]
        if level.next == level.excluded:
            if depth:
                depth -= 1
                continue
            if level.next:  # a task has ended
                costs[state.task], sizes[state.task] = max(state.cost, state.steps // state.steps_per_cost), written
                state.task += 1
                state.cost = state.steps = level.next = level.excluded = 0
            if state.task == state.last_task:
                break
            entries[0] = tasks[state.task]
            level.excluded = level.end = 1

        # Room is checked before anything is changed that a second try would not redo.
        entry, words = entries[unsigned(level.next)], level.words
        state.entries, state.families = level.end + len(tasks), written + HEADER + len(tasks)
        state.bits = level.top + (level.next - level.first + 2) * words if words else 0
        if state.entries > len(entries) or state.families > len(families) or state.bits > len(bits):
            break
        level.next += 1
        settled = backtrack(path, length, depth)
        length = add(path, settled, ranks[unsigned(entry.code)], depth << 1)
        count, own, closed, steps = entry.count, entry.start, True, _VISIT
        first = excluded = end = level.end
        top = level.top

        if kind == ALL and depth + 1 == max_size and state.first_longer <= state.task:
            pass  # no extension is wanted, and it is known already that some are left out
        elif words:  # the candidates of the next level, from bitsets
            if kind != ALL:
                covered, more = _excluded_holds(levels, depth, entries, bits, own, count, count, top)
                closed = not covered
                steps += more
            for index in range(level.first, level.next - 1 if closed else 0):
                other = entries[unsigned(index)]
                together = intersect(bits, own, other.start, top, words)
                steps += _VISIT + words
                if together == count:
                    length = add(path, length, ranks[unsigned(other.code)], depth << 1 | optional)
                elif together >= min_count:
                    new = entries[unsigned(end)]
                    new.code, new.count, new.start = other.code, together, top
                    excluded = end = end + 1
                    top += words
        else:  # or from rows
            source = cells if depth else root
            bound = entry.code if kind == ALL else END
            items, read = tally(source, entry, bound, marks, seen)
            steps += 2 * (_CELL * read + _VISIT * entry.rows)
            held = 0
            for index in range(items):
                code = signed(seen[unsigned(index)])
                mark = signed(marks[unsigned(code)])
                marks[unsigned(code)] = 0
                if mark >> 32 < min_count or code == entry.code:
                    continue
                if mark >> 32 < count:
                    place = end
                    if code < entry.code:
                        entries[unsigned(end)] = entries[unsigned(excluded)]
                        place, excluded = excluded, excluded + 1
                    new = entries[unsigned(place)]
                    new.code, new.count, new.rows = code, mark >> 32, mark & END
                    end += 1
                    held += mark & END
                elif code < entry.code:
                    length = add(path, length, ranks[unsigned(code)], depth << 1 | optional)
                else:
                    closed = False
            if closed and excluded > first:  # the next level takes the form in which its own children cost less
                most_words = bitset_shape(entry)[1]
                as_rows = held * (_CELL * held // entry.rows + 6 * _VISIT)
                as_bits = (end - first) ** 2 // 2 * (most_words + _VISIT)
                if as_bits <= as_rows:
                    state.bits = (end - first + 3) * most_words
                else:
                    state.cells = top + 2 * (held + entry.rows) + 2
                if state.bits > len(bits) or state.cells > len(cells):
                    level.next -= 1
                    break
                if as_bits <= as_rows:
                    words = fill_bitsets(source, entry, bound, marks, entries, first, end, bits)
                    top = (end - first + 1) * most_words
                else:
                    for index in range(first, end):
                        marks[entries[index].code] = 1
                    rows_end = copy_rows(source, entry, bound, marks, cells, top)
                    top = list_occurrences(cells, top, rows_end, entries, first, end, marks)
                for index in range(items):
                    marks[seen[unsigned(index)]] = 0

        child.first = child.next = first
        child.excluded, child.end, child.words, child.top = excluded, end, words, top
        if words:
            commonest_first(entries, first, excluded)
        wanted = closed
        if closed and kind == MAXIMAL:
            if words and excluded > first:
                # The commonest candidates may be frequent all together. Then the branch of the last of them covers
                # the branches before it and, if that is all of them, their union is the only set that can be maximal.
                own, count = entries[first].start, entries[first].count
                while child.next + 1 < excluded:
                    steps += _VISIT + words
                    together = intersect(bits, own, entries[child.next + 1].start, top, words)
                    if together < min_count:
                        break
                    own, count = top, together
                    child.next += 1
                if child.next + 1 == excluded:
                    for index in range(first, excluded):
                        length = add(path, length, ranks[entries[index].code], depth << 1)
                    child.next = excluded
            wanted = child.next == excluded and (words > 0 or end == first)
            if wanted and words:
                covered, more = _excluded_holds(levels, depth + 1, entries, bits, own, count, min_count, top + words)
                wanted = not covered
                steps += more

        if closed:  # otherwise the next step drops the new items unread
            alphabetize(path, settled, length)
        steps += length * min(length - settled, 16)
        required = depth + 1 if kind == ALL else length
        if wanted and required <= max_size:
            written = write_family(path, length, required, count, families, written)
            cost = extent(length, required, max_size)[2]
            state.cost += cost
            spent += cost
        branches = closed and child.next < excluded
        if closed and length + branches > max_size:
            state.first_longer = min(state.first_longer, state.task)
        depth += branches and required < max_size
        state.steps += steps
        worked += steps

    state.depth, state.length, state.written = depth, length, written
    if state.task < state.last_task:
        costs[state.task] = max(state.cost, state.steps // state.steps_per_cost)
