"""What the scheduler refuses. The schedules that it makes are tested by running the detector."""

import pytest

from hdl.detector.scheduler import Scheduler


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        (lambda a, b: a * 512, "does not fit 18 bits"),
        (lambda a, b: a * (1 / 3), "8 fractional bits"),
        (lambda a, b: a - a * b, "cannot be scaled or subtracted"),
        (lambda a, b: (a + 1) * b, "only a variable"),
    ],
)
def test_refuses_what_the_datapath_cannot_compute(statement, message):
    do = Scheduler()
    a, b = do.variables(2)
    with pytest.raises((TypeError, ValueError), match=message):
        do.set(a, statement(a, b))


def test_refuses_a_schedule_longer_than_its_rom():
    do = Scheduler()
    (count,) = do.variables(1)
    for _ in range(100):
        do.set(count, count + 1)
    with pytest.raises(ValueError, match="more than its ROM holds"):
        do.finish()
