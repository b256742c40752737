"""Makes one call once, to a server or to a model in this process."""
