from ninefold.api.feature import Feature
from ninefold.features.feedback import routes, service

FEATURE = Feature([routes.router], conversation_fields=service.conversation_fields)
