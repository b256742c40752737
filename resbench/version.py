__version__ = "0.2.0.dev0"

# The first build of a release, for the refusals and changes of method that it brought. These never change.
SINCE_0_2 = "0.2.0.dev0"
