"""Run a batch's hops in one call, which other threads may join.

A hop is a few *rounds*, each of tasks that any thread may claim (`tasks.py`). Between two rounds
the lead thread plans the next (`plans.py`). With few threads, the lead also relabels each chunk as
soon as it is drawn, and draws only while the next chunk is not ready.

Plans and tasks are *steps*, which the loop calls by their addresses. So each is compiled once for
all rules, and only when a batch first needs it.

The sizes of a batch are not known ahead. Results go into two arenas, and a call that runs out of
room says how much it needs, so that the caller can start again.
"""

from typing import Any

from ..compiler import kernel
from ..intrinsics import address_of, call_at, fetch_add, load, replace_if, yield_core
from . import job as j
from . import plans, tasks
from .job import Job

_PATIENCE = 20_000  # times that a helper finds no task before it leaves

# A thread's role. One that is alone relabels last, so that gathering does not evict its table.
HELPER, LEAD, ALONE = range(3)

_STEPS = {
    j.PLACE_SEEDS: plans.place_seeds,
    j.OPEN_HOP: plans.open_hop,
    j.LIST: tasks.list_block,
    j.LIST_POOLED: tasks.list_pooled_block,
    j.PLAN_GROUPS: plans.plan_groups,
    j.GROUP: tasks.group_block,
    j.PLAN_DRAWS: plans.plan_draws,
    j.RELABEL: tasks.relabel_chunk,
    j.PLAN_FINDS: plans.plan_finds,
    j.FIND: tasks.find_in_share,
    j.PLAN_NUMBERS: plans.plan_numbers,
    j.COUNT: tasks.number_chunk,
    j.NUMBER: tasks.number_chunk,
    j.FOLLOW: tasks.number_chunk,
    j.KEEP_PICKS: plans.keep_picks,
    j.CLOSE_HOP: plans.close_hop,
    j.PLAN_MERGES: plans.plan_merges,
    j.MERGE: tasks.merge_chunk,
}


def step_of(number: int, rule: str) -> Any:
    return tasks.drawing_step(rule) if number == j.DRAW else _STEPS[number]


@kernel
def run_hops(job: Job, role: int, budget: int) -> int:
    """Python sees Ctrl-C only between calls, so the lead pauses after about `budget` picks."""
    address, state, steps = address_of(job), job.state, job.steps
    is_lead, idle = role != HELPER, 0
    while not load(state, j.ENDED):  # the lead has returned, or a thread has raised
        if is_lead and budget <= 0:
            return j.PAUSED
        task = load(state, j.CLAIMED)
        is_free = task < load(state, j.OPEN)
        chunk = state[j.RELABELED] if is_lead else 0
        must_relabel = is_lead and chunk < state[j.TO_RELABEL]
        if is_lead and state[j.TASKS]:  # a plan has just opened a round
            state[j.STEP] = j.RELABEL if must_relabel and steps[state[j.ROUND]] else state[j.ROUND]
            if not steps[state[j.STEP]]:
                return j.UNCOMPILED
            state[j.FIRST_TASK] = state[j.OPEN]
            fetch_add(state, j.OPEN, state[j.TASKS])
            state[j.TASKS] = 0
        elif is_lead and not must_relabel and load(state, j.FINISHED) == state[j.OPEN]:
            state[j.STEP], budget = state[j.NEXT_PLAN], budget - 1
            if not steps[state[j.STEP]]:
                return j.UNCOMPILED
            status = j.FAULTY if state[j.FAULTS] else call_at(steps[state[j.STEP]], address, 0)
            if status != j.GO_ON:
                fetch_add(state, j.ENDED, 1)
                return int(status)
        elif (
            must_relabel
            and (role == LEAD or not is_free)
            and load(job.work.scratch, state[j.FLAGS] + chunk)
        ):
            if not load(state, j.FAULTS):
                call_at(steps[j.RELABEL], address, chunk)
            state[j.RELABELED], state[j.STEP] = chunk + 1, j.RELABEL
            budget -= state[j.EFFORT]
        elif is_free and replace_if(state, j.CLAIMED, task, task + 1):
            if is_lead:
                state[j.STEP] = state[j.ROUND]
            budget, idle = budget - state[j.EFFORT], 0
            call_at(steps[state[j.ROUND]], address, task - state[j.FIRST_TASK])
            fetch_add(state, j.FINISHED, 1)
        elif is_lead or idle < _PATIENCE:
            idle += 1
            yield_core()
        else:
            break
    return j.FAULTY


def abandon(job: Job) -> None:
    """Release the threads that would wait for one that has raised."""
    job.state[j.ENDED] = 1
