"""The schema, and all SQL but the features' own. Knows nothing of models, tools or HTTP.

What a caller's request uses is built with a tenant, and cannot leave it. Only these reach across tenants:
`runs/` (by lease), `tenants/profiles.py` (by key), `conversations/retention.py` (by age),
`conversations/news.py` (lengths alone), and the work that is due: `outbox/` and `DueOutcomes`.
"""
