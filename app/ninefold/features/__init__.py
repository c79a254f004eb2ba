"""One folder for each feature. Its `feature.py` says what it adds, and `assembly.py` lists it."""
