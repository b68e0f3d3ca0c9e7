"""Runs several tasks in step, so that one pass over the rows serves a job of each."""

from collections.abc import Callable, Generator, Sequence

from tree2rules.learners.spark.blocks import CountingJob, Totals

type Task[Result] = Generator[CountingJob, Totals, Result]
"""Work that needs counts. It yields a job, is sent that job's totals, and in the end returns its result."""


def in_shared_passes[Result](
    tasks: Sequence[Task[Result]], run_pass: Callable[[list[CountingJob]], list[Totals]]
) -> list[Result]:
    """The result of each task. It takes as many passes as the longest task alone would."""
    results: dict[int, Result] = {}
    # For each unfinished task, the totals that it waits for, or None before its first job.
    answers: dict[int, Totals | None] = dict.fromkeys(range(len(tasks)))
    while True:
        jobs: dict[int, CountingJob] = {}
        for number, totals in answers.items():
            try:
                jobs[number] = next(tasks[number]) if totals is None else tasks[number].send(totals)
            except StopIteration as finished:
                results[number] = finished.value
        if not jobs:
            return [results[number] for number in range(len(tasks))]
        answers = dict(zip(jobs, run_pass(list(jobs.values())), strict=True))
