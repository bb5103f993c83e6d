"""Results files, and the text that is made from a result.

- `writing.encode_result`: a result as a redacted line of JSON; `hiding` removes secrets known by name.
- `reading.read_results`: the validated results of a file.
- `model.Result` and `model.CheckResult`: the public pydantic models.
- `credit.raw_score` and `thresholds.decide`: the score of check records, and the outcome of `pass if`.
- `explaining.explain`: the text of `rubric explain`; `feedback.feedback`: text for the agent.
- `selection.ResultSelection`: the results and checks that `rubric explain` shows.
- `junit.open_junit`: JUnit XML.
- `schemas.schema_of`: the JSON Schemas of episodes, results and votes files.
"""
