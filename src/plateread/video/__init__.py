"""Videos, cameras and streams: one sighting for each passing plate."""
