"""What the commands return. Each key of a command's JSON is a typed attribute. A key that the JSON
has only at times, such as `journal`, is None or an empty list when absent."""

# ruff: noqa: F403
from lowtide.results.audit import *
from lowtide.results.bill import *
from lowtide.results.bucket import *
from lowtide.results.common import *
from lowtide.results.logs import *
from lowtide.results.optimize import *
from lowtide.results.record import *
from lowtide.results.rows import *
from lowtide.results.services import *
