"""What can be said of scores and labels when nobody has said which of them pass."""
