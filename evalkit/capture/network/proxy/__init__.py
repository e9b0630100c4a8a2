"""The way in for other programs and native clients: a proxy on loopback, inside the case's own process."""
