import unittest

from temperatures import to_fahrenheit


class Fahrenheit(unittest.TestCase):
    def test_water_boils_at_212(self):
        self.assertEqual(to_fahrenheit(100), 212)
