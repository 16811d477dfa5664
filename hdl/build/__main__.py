import sys

from hdl.build.cli import main

sys.exit(main())
