"""The desk: staff take a conversation over, write in it, and give it back."""
