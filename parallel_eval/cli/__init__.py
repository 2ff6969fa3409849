"""The command: arguments in, a request out, and the result printed."""
