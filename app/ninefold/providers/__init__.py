"""All traffic with models. Takes a finished request, and knows nothing of entries, tools or tenants."""
