"""Opening and replacing files, and what the machine has room for."""
