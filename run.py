from exp.cli import main

raise SystemExit(main())
