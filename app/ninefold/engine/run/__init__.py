"""Drives runs: the worker that holds their leases, the driver of one run, and its model calls."""
