from ninefold.api.feature import Feature
from ninefold.features.desk import routes, standing
from ninefold.features.desk.transfer import TRANSFER_TOOL

FEATURE = Feature(
    [routes.router],
    tools=lambda agent: [TRANSFER_TOOL] if agent.handoff else [],
    conversation_fields=standing.conversation_fields,
)
