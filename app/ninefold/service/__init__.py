"""What a caller can do with conversations, and the answers. Each class is built for one caller's request."""
