from ninefold.api.feature import Feature
from ninefold.features.reports import routes

FEATURE = Feature([routes.router, routes.admin_router])
