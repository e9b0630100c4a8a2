"""Records and replays other programs and native clients, through a loopback proxy in the case's process."""
