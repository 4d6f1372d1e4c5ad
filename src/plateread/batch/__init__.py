"""Reading many images on local processes or on a Dask cluster."""
