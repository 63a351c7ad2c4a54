import unittest

from pages import page_count


class PageTests(unittest.TestCase):
    def test_a_last_page_that_is_not_full_counts(self):
        self.assertEqual(page_count(21, 10), 3)

    def test_full_pages_are_not_followed_by_an_empty_one(self):
        self.assertEqual(page_count(20, 10), 2)
