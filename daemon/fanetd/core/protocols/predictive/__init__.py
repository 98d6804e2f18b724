"""The default protocol: a path vector priced by predicted link delivery."""
