"""One module a command. Its name is the command, and its docstring the help."""
