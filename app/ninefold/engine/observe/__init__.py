"""What logs, metrics and traces say about runs. Nothing here changes a run."""
