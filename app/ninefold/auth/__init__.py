"""Keys, user tokens and tenants' provider keys. Knows nothing of agents or of HTTP frameworks."""
