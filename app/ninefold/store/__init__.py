"""All SQL. Knows entries and tenants, and nothing of models, tools or HTTP.

What routes use is built with a Scope and cannot leave it. Only `journal` and `leases` (by lease),
`tenants` (by key) and `retention` (by age) reach across tenants.
"""
