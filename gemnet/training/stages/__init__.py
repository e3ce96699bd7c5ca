"""The stages that a config asks for, and their order."""
