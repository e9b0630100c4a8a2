"""Says whether this process is evalkit's own command, or a program that has called the API."""

is_command = False  # then no code of the user's runs in it
