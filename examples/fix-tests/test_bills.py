import unittest

from bills import split, with_tip


class BillTests(unittest.TestCase):
    def test_a_tip_is_added_to_the_bill(self):
        self.assertEqual(with_tip(2000, 15), 2300)

    def test_an_even_bill_gives_equal_shares(self):
        self.assertEqual(split(900, 3), [300, 300, 300])

    def test_no_cent_of_an_uneven_bill_is_lost(self):
        self.assertEqual(split(1001, 3), [334, 334, 333])
