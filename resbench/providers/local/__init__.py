"""Provider local: an open model in this process. Only `provider` and `jobs` can be imported without torch."""
