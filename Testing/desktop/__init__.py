"""The module in the desktop application, which `SLICER` names."""
