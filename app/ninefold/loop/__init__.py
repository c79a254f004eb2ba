"""What a run does next, as a function of its log. No I/O, clock or randomness, and no tool or provider."""
