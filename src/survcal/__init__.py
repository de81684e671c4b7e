"""Tell whether a survival model's probabilities can be trusted, and repair them."""

__version__ = "0.1.0"
