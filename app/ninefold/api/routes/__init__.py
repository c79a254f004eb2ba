"""The routes of the native API. Each is handed what it uses, and holds no rule about runs."""
