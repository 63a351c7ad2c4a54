def find(items, wanted):
    """The index of `wanted` in the sorted `items`, or None."""
    return next((at for at in range(len(items)) if items[at] == wanted), None)
