"""All traffic with models. Takes a finished request, and knows nothing of conversations or runs."""
