"""Every `yaml` block of the manual is valid.

A block with `cases` is a test file, and one of roles is a script. A list is a `commit`'s. Any other
is a spec, or a part of one, which is given the goal and the check that it lacks.
"""

import json
import re

import pytest
from markdown_it import MarkdownIt

from runner.spec import schema, structure, yaml12
from runner.spec.document import Document
from support.project import REPOSITORY

# Files of other tools: a CI workflow, pre-commit's configuration, and deployments.
OF_OTHER_TOOLS = re.compile(r"^(jobs|steps|repos|services|apiVersion):", re.MULTILINE)
BLOCKS = {
    f"{page.relative_to(REPOSITORY)}:{token.map[0] + 1}": token.content
    for page in [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]
    for token in MarkdownIt().parse(page.read_text())
    if token.type == "fence" and token.info == "yaml" and not OF_OTHER_TOOLS.search(token.content)
}


def files_named_in(text):
    """Stand-ins for the files that a reader would have beside the spec."""
    names = re.findall(r"(?:schema|equals): ([\w./-]+)", text)
    names += re.findall(
        r"[\w./-]+\.yaml", "".join(re.findall(r"^extends:.*(?:\n[ -].*)*", text, re.M))
    )
    return dict.fromkeys(names, "{}")


@pytest.mark.parametrize("place", BLOCKS)
def test_a_yaml_block_is_valid(project, place):
    data = yaml12.load(BLOCKS[place], place)
    if isinstance(data, list):
        data = {"commit": data}
    if "cases" in data or data.keys() <= {"maker", "judge", "summarizer"}:
        document = Document.stored(data, place)
        structure.check(document, schema.named("test" if "cases" in data else "script"))
        assert document.problems == []
        return
    lacking = {"goal": "Work."} | ({} if "subgoals" in data else {"checks": [{"shell": "true"}]})
    project.write({**files_named_in(BLOCKS[place]), "spec.yaml": json.dumps(lacking | data)})

    outcome = project.cli("validate", "spec.yaml")

    assert outcome.code == 0, outcome.stderr
