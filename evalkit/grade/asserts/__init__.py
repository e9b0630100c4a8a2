"""The asserts of a case, such as `contains:text`."""
