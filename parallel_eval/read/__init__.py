"""Reads the inputs. A format opens files as Parts, a Part splits into Chunks, and a Chunk is read as Batches."""
