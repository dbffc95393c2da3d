"""The int8 kernel, which trains skip-gram on tiles of consecutive tokens, with its products taken in 8 bits."""
