from naivete.cli.main import main

raise SystemExit(main())
