"""Who is calling: keys and user tokens. Knows nothing of agents or of HTTP frameworks."""
