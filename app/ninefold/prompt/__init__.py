"""What a model is sent: snapshots, requests, repairs and trimming. No I/O, clock or randomness."""
