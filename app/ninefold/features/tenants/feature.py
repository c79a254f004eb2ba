from ninefold.api.feature import Feature
from ninefold.features.tenants import admin_routes, erasing, routes

FEATURE = Feature([routes.router, admin_routes.router], chores=erasing.chores)
