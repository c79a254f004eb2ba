"""What a run does next, given its state. No I/O, clock or randomness, and no tool or provider."""
