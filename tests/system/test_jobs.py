"""Starting the service from a program that keeps its children in a Job Object, as some terminals do."""

import os
import subprocess
import sys

import pytest

from deputize.system.launch import is_in_a_job
from tests.support.waiting import until

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="only Windows has Job Objects")

ONCE_TOLD = "import subprocess, sys; input(); subprocess.run(sys.argv[1:], check=True)"


def start_in_a_job_that_then_closes(sandbox, *, may_leave):
    import win32api
    import win32con
    import win32job

    job, kind = win32job.CreateJobObject(None, ""), win32job.JobObjectExtendedLimitInformation
    limits = win32job.QueryInformationJobObject(job, kind)
    limits["BasicLimitInformation"]["LimitFlags"] = win32job.JOB_OBJECT_LIMIT_BREAKAWAY_OK * may_leave
    win32job.SetInformationJobObject(job, kind, limits)
    command = [sys._base_executable, "-c", ONCE_TOLD, *sandbox.program, "start"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, env=sandbox.env, encoding="utf-8", **pipes) as starter:
        handle = win32api.OpenProcess(win32con.PROCESS_ALL_ACCESS, False, starter.pid)
        win32job.AssignProcessToJobObject(job, handle)
        said, warned = starter.communicate("\n")
    assert "The service is running" in said, warned
    win32job.TerminateJobObject(job, 1)
    return " ".join(warned.split())


def test_the_service_leaves_a_job_that_allows_it(sandbox):
    if is_in_a_job(os.getpid()):
        pytest.skip("these tests run in a job themselves")

    assert start_in_a_job_that_then_closes(sandbox, may_leave=True) == ""
    assert sandbox.json("status")["running"]


def test_where_it_cannot_leave_the_user_is_told(sandbox):
    assert "may stop when it closes" in start_in_a_job_that_then_closes(sandbox, may_leave=False)
    until(lambda: sandbox.endpoint is None, "the service to end with the job")
