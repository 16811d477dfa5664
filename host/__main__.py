"""`python -m host` is `ffp`, for an environment whose scripts are not on the PATH."""

import sys

from host.cli import main

sys.exit(main())
