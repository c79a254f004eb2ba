"""Keys, user tokens and tenants' stored secrets. Knows nothing of agents or of HTTP frameworks."""
