from ninefold.api.feature import Feature
from ninefold.features.outcomes import routes, service

FEATURE = Feature(
    [routes.router],
    start=service.start,
    chores=service.chores,
    conversation_fields=service.conversation_fields,
)
