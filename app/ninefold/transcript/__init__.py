"""The log of a conversation and the requests that follow from it. No I/O, clock or randomness."""
