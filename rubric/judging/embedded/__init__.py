"""The judge that needs no API key: an entailment model, run in this process.

- `voter.EmbeddedVoter`: the entry point; `voter.RULES_VERSION` versions the rules in cache keys
- `decision.decide`: the rules, which turn a question into pairs to score, and the scores into a vote
- `features.read_question`: what a fitted classifier reads instead
- `model.load_model`: the adapter for torch and transformers
- `runner.runner_for`: the thread that scores pairs in batches
- `words`: normalisation, sentence splitting and stemming
"""
