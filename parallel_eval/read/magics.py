"""The first bytes of the binary formats. They stand apart, so that recognising a file loads none of their readers."""

PARQUET = b"PAR1"
ARROW_FILE, ARROW_STREAM = b"ARROW1", b"\xff\xff\xff\xff"
NPY = b"\x93NUMPY"
HDF5 = b"\x89HDF"
TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
