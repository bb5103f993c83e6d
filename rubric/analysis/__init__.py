"""Computes statistics from results files. Formatting them is the job of `rubric.reports`.

- `loading.load_rows`: reads results files into compact rows
- `dataset.build_dataset`: filters and groups the rows, and applies retractions
- `report.build_report`: every statistic of `rubric report`
- `variants.resolve_comparisons`: turns the arguments of `rubric compare` into pairs of variants
- `metrics.choose_metric`: the quantity to compare
- `comparison.compare`: paired tests of variant B against variant A
- `diff.diff_files`: what changed between two sets of results, episode by episode
- `calibration`: measures a judge against labels
"""
