"""Opens the inputs and decides what is compared with what. The plan does not change afterwards."""
