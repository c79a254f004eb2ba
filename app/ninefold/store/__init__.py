"""The schema, and all SQL but the features' own. Knows nothing of models, tools or HTTP.

What a caller's request uses is built with a tenant, and cannot leave it. These reach across tenants:
`runs/` (by lease), `tenants/profiles.py` (by key), `conversations/retention.py` (by age),
`conversations/news.py` (lengths alone), `conversations/snapshots.py` (by hash), and the work that is due:
`outbox/`, `reports/reader.py`, `DueOutcomes`, `Settlements` and `pending_approvals.due`.
"""
