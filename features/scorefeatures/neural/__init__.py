"""The neural back end. What needs torch is imported only when a model is loaded."""

HOP = 320  # samples from one encoder frame to the next
