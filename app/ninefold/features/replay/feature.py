from ninefold.api.feature import Feature
from ninefold.features.replay import routes

FEATURE = Feature([routes.router])
