"""The stories of the last few runs read, since a page asks for its own every second."""

from collections import deque

from runner.journal.store import Journal
from runner.web.story import Story


class Shelf:
    def __init__(self) -> None:
        self._stories: deque[Story] = deque(maxlen=4)

    def story(self, journal: Journal, run: str) -> Story:
        # A copy, because requests are served by several threads.
        for story in self._stories.copy():
            if story.state.run == run and _is_current(journal, story):
                return story
        story = Story(journal, run)
        # A running run can change with no new record: its process may die.
        if story.state.status != "running":
            self._stories.appendleft(story)
        return story


def _is_current(journal: Journal, story: Story) -> bool:
    """Its last record is still the last, and is not that of a later run with the same id."""
    latest = journal.records(story.state.run, after=story.last.seq - 1)
    return next(latest, None) == story.last and next(latest, None) is None
