"""Keeps a replay off the network, and sends other programs through a proxy."""
