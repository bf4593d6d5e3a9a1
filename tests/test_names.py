import re
from collections import Counter
from pathlib import Path

import sluicegate


def test_no_two_classes_share_a_name():
    sources = Path(sluicegate.__file__).parent.rglob("*.py")
    names = Counter(name for path in sources for name in re.findall(r"(?m)^class _?(\w+)", path.read_text()))
    assert [name for name, count in names.items() if count > 1] == []
