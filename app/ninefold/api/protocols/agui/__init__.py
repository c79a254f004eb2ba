"""AG-UI 1.0, as another view of the same conversations. The server's transcript is the truth."""
