"""From checked settings to one network.

`settings` and `planning` say what a fit will do. `search` runs the `architectures` on each
`island`, `selection` decides which of them go on, and `finishing` makes one network of the result.
"""
