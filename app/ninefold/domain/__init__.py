"""What a conversation is: its entries, their stored form, and its state. No I/O, clock or randomness."""
