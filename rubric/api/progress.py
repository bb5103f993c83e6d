"""The progress bar of `score_many`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rubric.scoring.run import Run

# A quick run shows no bar.
_DELAY_SECONDS = 0.5


@contextmanager
def episode_progress(total: int | None, is_shown: bool | None) -> Iterator[Callable[[Run], None]]:
    """With `is_shown` None, the bar shows in a terminal and in a notebook, and is removed at the end."""
    # The text bar, since the widget needs ipywidgets and is blank in a saved notebook.
    from tqdm import tqdm

    by_default = False if "ipykernel" in sys.modules else None
    with tqdm(
        total=total,
        desc="scoring",
        unit=" episodes",
        disable=by_default if is_shown is None else not is_shown,
        leave=bool(is_shown),
        delay=0 if is_shown else _DELAY_SECONDS,
        miniters=1,
    ) as bar:

        def on_progress(run: Run) -> None:
            bar.update(run.written - bar.n)

        yield on_progress
