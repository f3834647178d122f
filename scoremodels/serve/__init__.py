"""The HTTP service and its practice page: a thin layer over the public Python."""
