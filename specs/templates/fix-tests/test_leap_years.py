import unittest

from leap_years import is_leap


class LeapYears(unittest.TestCase):
    def test_every_fourth_year_is_one(self):
        self.assertEqual([is_leap(year) for year in (2023, 2024)], [False, True])

    def test_a_century_is_not(self):
        self.assertFalse(is_leap(1900))

    def test_every_fourth_century_is(self):
        self.assertTrue(is_leap(2000))
