"""Opens the inputs and decides what is compared with what."""
