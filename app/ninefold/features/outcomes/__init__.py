"""What became of each conversation, what it was about, and the words by which it can be found."""
