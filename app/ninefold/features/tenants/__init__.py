"""The operator's management of tenants and keys, and a tenant's own agents, instructions and tokens."""
