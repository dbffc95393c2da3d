"""Reading and replacing the user's files, and finding the machine's limits."""
