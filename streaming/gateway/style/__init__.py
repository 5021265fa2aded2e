"""A station's house style: themes, their languages, and teams' colours."""
