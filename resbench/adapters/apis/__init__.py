"""One module for each wire format. Its name is the value of `api`, and it holds an `ADAPTER`."""
