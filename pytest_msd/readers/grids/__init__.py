"""NetCDF files and xarray Datasets, which are read a block at a time."""
