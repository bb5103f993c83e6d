"""Tests rubrics with the examples that are written in them.

- `examples.list_examples`, `examples.run_example`: find the examples, and run one
- `verification.unmet_expectations`: what a result does not meet of an example
- `coverage.find_gaps`: the checks that no example shows both passing and failing
- `mutation.mutate`: alter passing examples, to find changes that no check detects
- `report.SelfTestReport`: the outcome as text, JSON or JUnit
"""
