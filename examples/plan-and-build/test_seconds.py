import unittest

from durations import seconds


class Seconds(unittest.TestCase):
    def test_seconds(self):
        self.assertEqual(seconds("90s"), 90)
