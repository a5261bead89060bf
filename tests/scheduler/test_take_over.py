"""Launches that a packet processor begins in native code, and that Python hears of only later."""

from collections import deque
from threading import Timer
from unittest.mock import Mock

from fastgcn.machine.layouts import Status
from fastgcn.scheduler.executor import _help


def test_a_helper_that_needs_python_waits_until_the_launch_is_taken_over():
    execution, slot, space, pending = Mock(address=0x1000), Mock(), Mock(), deque()
    slot.worker.launch = execution.address
    space.library.assist.side_effect = [Status.OUT_OF_MEMORY, Status.IDLE]
    Timer(0.05, pending.append, [execution]).start()
    _help(slot, space, pending)
    execution.serve.assert_called_once_with(Status.OUT_OF_MEMORY, slot.worker, space)
