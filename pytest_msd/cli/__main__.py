"""python -m pytest_msd.cli"""

from pytest_msd.cli import main

raise SystemExit(main())
