"""`python -m svmqp`."""

from svmqp.cli.main import main

raise SystemExit(main())
