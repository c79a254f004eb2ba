from ninefold.api.feature import Feature
from ninefold.features.knowledge import routes
from ninefold.features.knowledge.service import chores, start
from ninefold.features.knowledge.tool import SEARCH_TOOL

FEATURE = Feature(
    [routes.router], tools=lambda agent: [SEARCH_TOOL] if agent.knowledge else [], start=start, chores=chores
)
