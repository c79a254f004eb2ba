from ninefold.api.feature import Feature
from ninefold.features.webhooks import routes, sender, store

FEATURE = Feature(
    [routes.router],
    chores=lambda resources: store.chores(resources.database),
    open_readers=sender.open_readers,
)
