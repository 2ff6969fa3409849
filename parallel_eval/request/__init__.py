"""What the user asked for, parsed once into a typed request for its kind of job."""
