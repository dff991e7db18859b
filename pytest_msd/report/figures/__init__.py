"""The figures of a report, which Python users also get through .plot()."""
