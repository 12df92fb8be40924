# The bindings.
