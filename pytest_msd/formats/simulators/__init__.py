"""The files of simulators and agencies, each known by its content."""
