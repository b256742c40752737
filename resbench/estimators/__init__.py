"""The kinds of metric. Each is one class, in the module that has the name of its key in the schema.

`validate` imports these modules and must stay quick, so a kind imports NumPy code only inside its methods.
"""
