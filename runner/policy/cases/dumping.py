"""Writing YAML that reads back as the same data."""

import json
import re
from typing import Any

import yaml

from runner.spec import yaml12


class _Dumper(yaml.SafeDumper):
    """PyYAML quotes by the rules of YAML 1.1, and cases are read by those of 1.2."""

    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    style = "|" if "\n" in text else None
    if re.search("[\x85\u2028\u2029]", text) or json.dumps(yaml12.scalar(text))[0] != '"':
        style = '"'
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _text)


def dump(data: Any) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)
