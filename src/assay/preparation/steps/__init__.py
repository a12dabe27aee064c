"""The steps of `prepare`.

Those here are fitted once and then change each row by itself, so they can be replayed: see `pipeline`.
Those in `rows` choose or combine rows.
"""
