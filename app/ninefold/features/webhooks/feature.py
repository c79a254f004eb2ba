from ninefold.api.feature import Feature
from ninefold.features.webhooks import routes, sender, store

FEATURE = Feature([routes.router], chores=store.chores, open_readers=sender.open_readers)
