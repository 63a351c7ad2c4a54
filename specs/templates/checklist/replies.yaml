# A scripted maker and judge, for trying the spec with no model.
maker:
  - tool: edit
    args:
      path: temperatures.py
      old: def to_fahrenheit
      new: "def to_celsius(fahrenheit):\n    return (fahrenheit - 32) * 5 / 9\n\n\ndef to_fahrenheit"
  - tool: write
    args:
      path: test_celsius.py
      content: |
        import unittest

        from temperatures import to_celsius


        class Celsius(unittest.TestCase):
            def test_water_boils_at_100(self):
                self.assertEqual(to_celsius(212), 100)
  - Added to_celsius.
  - tool: edit
    args:
      path: temperatures.py
      old: def to_fahrenheit
      new: "def to_kelvin(celsius):\n    return celsius + 273.15\n\n\ndef to_fahrenheit"
  - tool: write
    args:
      path: test_kelvin.py
      content: |
        import unittest

        from temperatures import to_kelvin


        class Kelvin(unittest.TestCase):
            def test_water_freezes_at_273(self):
                self.assertEqual(to_kelvin(0), 273.15)
  - Added to_kelvin.
judge:
  - {passed: true, reason: to_celsius is there and is tested.}
  - {passed: true, reason: to_kelvin is there and is tested.}
