"""msd.yaml as frozen cases."""
