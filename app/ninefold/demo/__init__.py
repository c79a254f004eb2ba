"""The sample shop and its scripted model. Uses the service as any deployment would."""
