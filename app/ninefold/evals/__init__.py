"""Evals: cases in files, played against a real model in a sandbox. Nothing here prints or needs a server."""
