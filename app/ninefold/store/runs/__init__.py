"""Writing runs: starts, leases and appends. These reach across tenants, by lease."""
