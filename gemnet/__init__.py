"""Does a gazetteer improve your entity recognition?

The public interface is the `gemnet` command and the files that it writes. Modules are internal.
"""

__all__ = ["__version__"]
__version__ = "0.1.0"
