from ninefold.api.feature import Feature
from ninefold.features.sign_in import routes, service

FEATURE = Feature([routes.router], chores=service.chores, way_in=service.prepare)
