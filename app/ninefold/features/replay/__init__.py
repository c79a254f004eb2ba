"""Replay reads a log and at most asks a model. It runs no tool and changes no conversation."""
