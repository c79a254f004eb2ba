"""E-mail: raw messages come in over HTTP, and answers go out by SMTP."""
