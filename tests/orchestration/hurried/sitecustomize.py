"""Shortens two fixed waits in the processes of a test's `acceptance up`, which load this."""

import sys

if "dagster._daemon" in sys.orig_argv:
    from dagster._daemon import sensor

    sensor.MIN_INTERVAL_LOOP_TIME = 1
elif "grpc" in sys.orig_argv:
    from acceptance_pipeline.sensors import runs

    runs._END_GRACE_S = 2
