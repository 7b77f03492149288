"""What is kept from one evening to the next, and its stored format."""
