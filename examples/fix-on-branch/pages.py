def page_count(items, per_page):
    """How many pages it takes to show `items` results."""
    return items // per_page
