from ninefold.api.feature import Feature
from ninefold.features.reports import routes, stats

FEATURE = Feature([routes.router, routes.admin_router], start=stats.start)
