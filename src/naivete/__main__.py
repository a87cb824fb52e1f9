from naivete.cli.main import entry

entry()
