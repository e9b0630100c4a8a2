"""Redaction: keeps secrets out of cassettes, baselines and reports, and changes nothing else.

A value is a secret because of where it came from (`sources`, `variables`) or where it was put (`fields`,
`phrases`).
There are two kinds:

- A replay does not have those of variables and answers. `withhold` puts stand-ins in their place once, in
  the recording, and the replayed program works with the stand-ins.
- A replay does have those of the program's own files and code. `mask` replaces them in each request and
  output, in the same way when recording and at replay, and puts them back into the answers.

`by_name` serves where nothing is known of a value's origin, and `leaks` checks each file before writing.
`uses` notes what masking hides from matching, such as a signature, for when the code has been edited.
"""
