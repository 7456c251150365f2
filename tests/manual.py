"""Reading examples out of the manual."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    text = (ROOT / "docs" / f"{page}.md").read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
