# A scripted maker, for trying the spec with no model. Its first reply misses the delivery.
maker:
  - '{"number": "A-2041", "amounts": [69.00, 31.00], "total": 108.75}'
  - '{"number": "A-2041", "amounts": [69.00, 31.00, 8.75], "total": 108.75}'
