"""The kinds of metric. Each is one class in one module, and is listed in `registry`.

`validate` imports every kind and must stay quick, so a kind imports NumPy code only inside its methods.
"""
