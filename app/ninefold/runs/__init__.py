"""The service layer: starting, driving, leasing, approving and following runs. Knows nothing of HTTP."""
