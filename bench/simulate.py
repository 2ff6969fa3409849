"""Simulates a core for each rank: `simulate.py RANKS ARGUMENTS...` runs the command's job, and prints JSON.

The ranks are threads, and only one runs at a time. The critical path is the planning, and then, for each step between
two collective calls, the CPU time of the slowest rank. It leaves out start-up, the network and memory bandwidth.
"""

import json
import os
import sys
import threading
import time
from collections import defaultdict

from parallel_eval.__main__ import ENVIRONMENT

os.environ.update(ENVIRONMENT)  # before numpy loads

from parallel_eval import pipeline
from parallel_eval.cli import arguments
from parallel_eval.cli.uses import to_request
from parallel_eval.runtime.memory.allocation import keep_freed_buffers
from parallel_eval.runtime.meter import Activity
from parallel_eval.runtime.ranks.base import Ranks
from parallel_eval.runtime.ranks.threads import Team

steps = defaultdict(list)  # by thread, the CPU seconds before each of its meetings
turn, own = threading.Lock(), threading.local()
meet = Team.meet


def timed_meet(team, thread, value):
    steps[thread].append(time.thread_time() - getattr(own, "since", 0))
    if getattr(own, "has_turn", False):
        turn.release()
    try:
        return meet(team, thread, value)
    finally:
        # A thread's last meeting is followed by no other, so it must not keep the turn for ever.
        own.has_turn = value is not LAST and turn.acquire()
        own.since = time.thread_time()


def run_with_last_meeting(team, work):
    def work_and_leave(ranks):
        result = work(ranks)
        ranks.meet(LAST)
        ranks.meet = lambda value: None
        return result

    return run(team, work_and_leave)


LAST, run = object(), Team.run
Team.meet, Team.run = timed_meet, run_with_last_meeting
keep_freed_buffers()
request = to_request(arguments.parse([*sys.argv[2:], "--threads", sys.argv[1]]).uses)
own.since = started = time.thread_time()
result = pipeline.run(Ranks(), request, Activity())
by_step = list(zip(*steps.values(), strict=True)) or [(time.thread_time() - started,)]
path = {"critical_path": sum(map(max, by_step)), "all_cpu": sum(map(sum, by_step)), "steps": len(by_step)}
print(json.dumps(result.to_dict() | path))
