"""Features of an aligned recording. Each module returns columns, named without their `f_`."""
