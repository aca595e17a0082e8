"""Stops a job in the middle, as a server that closes or a user who cancels does."""

import contextlib
import itertools

import pytest

from sceneseek.jobs.context import JobContext, StartAgainError


@contextlib.contextmanager
def interrupted(library, step, how):
    """Before the job's transaction number `step`. Yields a list, which is no longer empty once that has happened."""
    steps, happened, write = itertools.count(1), [], JobContext.write

    def write_or_stop(job):
        if job.lease.kind == "index" and next(steps) == step:
            happened.append(step)
            if how == "stop":
                raise StartAgainError
            library.cancel(job.lease.job_id)
        return write(job)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(JobContext, "write", write_or_stop)
        yield happened
