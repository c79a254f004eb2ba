"""The tables that are made from the logs, so that reports, lists and searches need not read the logs."""
