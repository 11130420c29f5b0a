"""Which kinds of object make pods, and how each says what pods it makes."""
