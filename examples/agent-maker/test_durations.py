import unittest

from durations import parse


class Parse(unittest.TestCase):
    def test_seconds(self):
        self.assertEqual(parse("90s"), 90)

    def test_units_add_up(self):
        self.assertEqual(parse("1h30m5s"), 5405)

    def test_an_unknown_unit_is_refused(self):
        with self.assertRaises(ValueError):
            parse("1h3x")
