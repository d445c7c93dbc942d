"""Files in, typed values out. One module a format; `formats.py` lists them."""
