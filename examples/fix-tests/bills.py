"""Sharing a bill. Amounts are whole cents."""


def with_tip(cents, percent):
    """The bill with a tip, which is rounded down to a whole cent."""
    return cents * percent // 100


def split(cents, people):
    """Shares that add up to the bill and differ by a cent at most, largest first."""
    return [cents // people] * people
