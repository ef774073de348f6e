"""The command line: parse input, call one feature, present the result."""
