"""Made-up dumps of any size, for test_linear.py and benchmarks/readers.py. `cases.CASES` lists them."""
