"""Settings that give property tests the same examples each time."""

import os

from hypothesis import HealthCheck, settings

EFFORT = int(os.environ.get("SYNGRAPH_TEST_EFFORT", 1))


def seeded(examples):
    return settings(
        max_examples=examples * EFFORT,
        derandomize=True,
        deadline=None,
        report_multiple_bugs=False,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
