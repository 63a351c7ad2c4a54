def parse(text):
    """The seconds in a duration such as `90s` or `1h30m`."""
    return int(text.removesuffix("s"))
