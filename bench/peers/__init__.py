"""The libraries that Weave is compared with, and the code that times them and reports on them."""
