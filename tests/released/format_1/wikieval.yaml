embedding:
  backend: difflib
  threshold: 0.4
