"""Waits on several futures, which replay with the winners that they had."""
