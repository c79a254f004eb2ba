from ninefold.api.feature import Feature
from ninefold.features.channels import admin_routes, directory, routes, sending

FEATURE = Feature(
    [admin_routes.router, routes.router],
    start=directory.start,
    readers=sending.readers,
    conversation_fields=sending.conversation_fields,
)
