"""All SQL. Knows entries and tenants, and nothing of models, tools or HTTP.

What routes use is built with a Scope and cannot leave it. Only `journal` and `leases` (by lease),
`tenants` (by key), `retention` (by age) and `conversations.heads` reach across tenants.
"""
