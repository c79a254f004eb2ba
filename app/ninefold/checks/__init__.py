"""The checks on what a model says to a customer. They compare a text with the log, and do no I/O."""
