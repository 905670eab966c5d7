import sys

from symrsv.cli import main

sys.exit(main())
